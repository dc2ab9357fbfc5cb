package target

import (
	"bytes"
	"cmp"
	"maps"
	"strconv"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cainjector/cainjector/internal/intern"
)

// admissionContent does the job of ContentOf for a webhook configuration that has been decoded into its Go type. Most
// targets are webhook configurations, and converting each to a map would cost more than all other work on it.
func admissionContent(object runtime.Object) (c Content, ok bool) {
	switch object := object.(type) {
	case *admissionv1.ValidatingWebhookConfiguration:
		c = Content{Fields: make([]Field, 0, len(object.Webhooks)), OtherSize: object.Size()}
		for i, entry := range object.Webhooks {
			c.addEntry(entry, false, object.Webhooks[max(0, i-1)].ClientConfig.CABundle)
		}
	case *admissionv1.MutatingWebhookConfiguration:
		c = Content{Fields: make([]Field, 0, len(object.Webhooks)), OtherSize: object.Size()}
		for i, w := range object.Webhooks {
			entry := admissionv1.ValidatingWebhook{
				Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, SideEffects: w.SideEffects,
				NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
				TimeoutSeconds: w.TimeoutSeconds,
			}
			c.addEntry(entry, true, object.Webhooks[max(0, i-1)].ClientConfig.CABundle)
		}
	default:
		return Content{}, false
	}
	return c, true
}

// addEntry adds the CA field of a webhook entry. previous is the bundle of the entry before. The entries nearly always hold
// the same bundle, which is then parsed only once.
func (c *Content) addEntry(entry admissionv1.ValidatingWebhook, mutating bool, previous []byte) {
	config, index := entry.ClientConfig, len(c.Fields)
	parsed := &emptyValue
	if index > 0 && bytes.Equal(config.CABundle, previous) {
		parsed = c.Fields[index-1].parsed
	} else if len(config.CABundle) > 0 {
		parsed = intern.Of(parsedValues[EncodingPEM], config.CABundle, func() parsedValue { return parseValue(config.CABundle, false) })
	}

	f := parsed.field("/webhooks/" + strconv.Itoa(index) + "/clientConfig/caBundle")
	f.Webhook, f.FailsOpen = admissionWebhook(entry, mutating), ptr.Deref(entry.FailurePolicy, "") == admissionv1.Ignore
	if service := config.Service; service != nil {
		key := types.NamespacedName{Namespace: service.Namespace, Name: service.Name}
		f.Server = Server{Service: key, Port: ptr.Deref(service.Port, defaultPort)}
		f.Webhook.Path = cleanPath(ptr.Deref(service.Path, ""), "")
	} else {
		f.Server, f.Webhook.Path = urlServer(ptr.Deref(config.URL, "")), cleanPath("", ptr.Deref(config.URL, ""))
	}
	c.Fields, c.OtherSize = append(c.Fields, f), c.OtherSize-len(config.CABundle)
}

// admissionWebhook describes a webhook entry. The caller sets Path.
func admissionWebhook(entry admissionv1.ValidatingWebhook, mutating bool) *Webhook {
	return &Webhook{
		Name:              entry.Name,
		Timeout:           cmp.Or(time.Duration(ptr.Deref(entry.TimeoutSeconds, 0))*time.Second, defaultTimeout),
		Unused:            len(entry.Rules) == 0,
		Mutating:          mutating,
		SideEffects:       ptr.Deref(entry.SideEffects, ""),
		Rules:             entry.Rules,
		NamespaceSelector: nilIfEmpty(entry.NamespaceSelector),
		ObjectSelector:    nilIfEmpty(entry.ObjectSelector),
		MatchConditions:   entry.MatchConditions,
	}
}

// manifestWebhook describes a webhook entry in a manifest. The entry's clientConfig is read separately, because it may be
// malformed.
func manifestWebhook(entry, config map[string]any, mutating bool) *Webhook {
	entry = maps.Clone(entry)
	delete(entry, "clientConfig")
	var typed admissionv1.ValidatingWebhook
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(entry, &typed); err != nil {
		return &Webhook{Name: typed.Name, Mutating: mutating} // Nothing is concluded from the rules of a malformed entry.
	}
	w := admissionWebhook(typed, mutating)
	w.Path = pathOf(config)
	return w
}

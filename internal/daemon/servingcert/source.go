// Package servingcert issues the metrics server's certificate from a CA that all replicas keep in one Secret. The daemon
// uses it for the --metrics-dynamic-serving flags.
package servingcert

import (
	"cmp"
	"context"
	"crypto/tls"
	"maps"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/cainjector/cainjector/internal/cluster/kube"
	"github.com/cainjector/cainjector/pkg/sources"
)

// checkPeriod is how often the Secret is read, to notice that it was deleted or that another replica renewed the CA.
const checkPeriod = 5 * time.Second

// Config holds the values of the --metrics-dynamic-serving flags.
type Config struct {
	Secret       types.NamespacedName
	DNSNames     []string
	LeafDuration time.Duration
}

// Source keeps a serving certificate fresh. It needs the rights to create Secrets, and to get and update the CA's Secret.
type Source struct {
	config  Config
	secrets corev1client.SecretInterface
	clock   clock.Clock

	leaf atomic.Pointer[tls.Certificate]
	// ca is the CA that signed leaf, and renewAt is when leaf is replaced. Only Run uses these fields.
	ca      *tls.Certificate
	renewAt time.Time
}

// New returns a source that makes no request until Run is called.
func New(restConfig *rest.Config, config Config) (*Source, error) {
	client, err := corev1client.NewForConfig(restConfig)
	if err != nil {
		return nil, errors.Wrap(err, "making a client for Secrets")
	}
	return &Source{config: config, secrets: client.Secrets(config.Secret.Namespace), clock: clock.RealClock{}}, nil
}

// GetCertificate returns the serving certificate, as tls.Config.GetCertificate does.
func (s *Source) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if leaf := s.leaf.Load(); leaf != nil {
		return leaf, nil
	}
	return nil, errors.Errorf("the CA in Secret %s has not been read yet", s.config.Secret)
}

// Run renews the CA and the serving certificate until ctx ends. While the Secret cannot be read, it keeps issuing from the
// CA that it last read.
func (s *Source) Run(ctx context.Context) error {
	logger := klog.FromContext(ctx).WithValues("secret", s.config.Secret.String())
	for failing := false; ; {
		ca, err := s.ensureCA(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			logger.Error(err, "Cannot get the CA of the metrics server; retrying. "+
				"The daemon needs create on Secrets, and get and update on this Secret")
		}
		failing = err != nil
		if err := s.renew(cmp.Or(ca, s.ca)); err != nil {
			logger.Error(err, "Cannot issue the certificate of the metrics server; retrying")
		}

		pause := checkPeriod
		if due := s.renewAt.Sub(s.clock.Now()); due > 0 {
			pause = min(pause, due)
		}
		if !kube.Sleep(ctx, s.clock, pause) {
			return nil
		}
	}
}

// renew issues a serving certificate if the renewal is due, or if the CA has changed. ca is nil if no CA has been read yet.
func (s *Source) renew(ca *tls.Certificate) error {
	now := s.clock.Now()
	if ca == nil || s.ca != nil && s.ca.Leaf.Equal(ca.Leaf) && now.Before(s.renewAt) {
		return nil
	}
	leaf, err := newLeaf(ca, s.config.DNSNames, s.config.LeafDuration, now)
	if err == nil {
		s.leaf.Store(leaf)
		s.ca, s.renewAt = ca, renewalTime(now, leaf.Leaf.NotAfter)
	}
	return err
}

// ensureCA returns the stored CA, and first stores a new CA if the Secret has no usable CA. If two replicas store a CA at
// once, the API server refuses one write. That replica then reads the other's CA, so both agree.
func (s *Source) ensureCA(ctx context.Context) (*tls.Certificate, error) {
	ctx, cancel := kube.RequestContext(ctx, kube.WriteTimeout)
	defer cancel()
	for {
		secret, err := s.secrets.Get(ctx, s.config.Secret.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
				Name:        s.config.Secret.Name,
				Labels:      map[string]string{"app.kubernetes.io/managed-by": "cert-manager-cainjector"},
				Annotations: map[string]string{sources.ConsentAnnotation: "true"},
			}}
		} else if err != nil {
			return nil, errors.WithStack(err)
		}
		if ca := usableCA(secret.Data, s.clock.Now()); ca != nil {
			return ca, nil
		}
		if err := s.storeNewCA(ctx, secret); err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
	}
}

func (s *Source) storeNewCA(ctx context.Context, secret *corev1.Secret) error {
	data, err := newCA(s.clock.Now())
	if err != nil {
		return err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	maps.Copy(secret.Data, data)
	if secret.ResourceVersion == "" {
		_, err = s.secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = s.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return errors.WithStack(err)
}

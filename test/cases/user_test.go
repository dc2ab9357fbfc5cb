package cases

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/proxy"
)

// rights lists every right that the commands use.
var rights = []string{
	"get /metrics", "get /apis/*",
	"get,list validatingwebhookconfigurations.admissionregistration.k8s.io", "get,list mutatingwebhookconfigurations.admissionregistration.k8s.io",
	"get,list customresourcedefinitions.apiextensions.k8s.io", "get,list apiservices.apiregistration.k8s.io",
	"get secrets", "get,list,create,patch configmaps", "get,list certificates.cert-manager.io", "get issuers.cert-manager.io", "list events",
	"get,list services", "list endpointslices.discovery.k8s.io", "get,list namespaces", "list nodes",
	"get,list pods", "get pods/log", "get pods/proxy", "get,create pods/portforward",
	"get,list deployments.apps", "get replicasets.apps", "get,list statefulsets.apps", "get,list daemonsets.apps",
	"list networkpolicies.networking.k8s.io", "get,list leases.coordination.k8s.io",
	"list clusterrolebindings.rbac.authorization.k8s.io", "get clusterroles.rbac.authorization.k8s.io",
	"list rolebindings.rbac.authorization.k8s.io", "get roles.rbac.authorization.k8s.io", "get serviceaccounts",
	"create subjectaccessreviews.authorization.k8s.io", "get clusterissuers.cert-manager.io",
}

var requestInfo = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// connect returns the kubeconfig of a user who sees only the case's objects. If lacks is empty, the user is an
// administrator. For the command under test, a write that is not a dry run fails the case, and the path Unreachable gets no
// answer.
func (r *run) connect(lacks []string, underTest bool) string {
	user := r.cluster.Admin
	if len(lacks) > 0 {
		user = r.userWithout(lacks)
	}
	p, err := proxy.Start(user.Config)
	r.must(err)
	r.Cleanup(p.Close)
	var webhookLists atomic.Int32
	p.Inject(func(_ http.ResponseWriter, req *http.Request) bool {
		info, _ := requestInfo.NewRequestInfo(req) // The API server refuses a request that this cannot read.
		query := req.URL.Query()
		if info.Verb == "list" || info.Verb == "watch" {
			query.Set("labelSelector", strings.TrimPrefix(query.Get("labelSelector")+","+caseLabel+"="+r.own, ","))
			req.URL.RawQuery = query.Encode()
		}
		isDryRun := (info.Verb == "create" || info.Verb == "patch") && req.URL.Query().Get("dryRun") == metav1.DryRunAll
		if underTest && req.Method != http.MethodGet && !isDryRun && !strings.HasSuffix(info.Resource, "subjectaccessreviews") && info.Subresource != "portforward" {
			r.Errorf("the command has sent %s %s", req.Method, req.URL)
		}
		// The command is run twice, for its page and for its JSON.
		if underTest && info.Verb == "list" && info.Resource == "validatingwebhookconfigurations" && webhookLists.Add(1) > 2 {
			r.Error("the command has listed the webhook configurations more than once")
		}
		if underTest && req.URL.Path == r.rename(r.Unreachable) {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	p.Config.BearerToken = "unused" // kubectl asks for a password unless it has some credential.
	saved, err := r.cluster.Save(user.Name, p.Config)
	r.must(err)
	return saved.Kubeconfig
}

// userWithout returns a user who has all the rights except the given rights, which may omit their resource's group.
func (r *run) userWithout(lacks []string) cluster.User {
	role, unused := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: r.own + "-user"}}, sets.New(lacks...)
	for _, right := range rights {
		verbs, object, _ := strings.Cut(right, " ")
		resource := schema.ParseGroupResource(object)
		for verb := range strings.SplitSeq(verbs, ",") {
			switch name := verb + " " + resource.Resource; {
			case slices.Contains(lacks, name):
				unused.Delete(name)
			case strings.HasPrefix(object, "/"):
				role.Rules = append(role.Rules, rbacv1.PolicyRule{Verbs: []string{verb}, NonResourceURLs: []string{object}})
			default:
				role.Rules = append(role.Rules, rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}})
			}
		}
	}
	if len(unused) > 0 {
		r.Fatalf("the case lacks the unknown rights %v", sets.List(unused))
	}
	role.Rules = append(role.Rules, rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{"/granted"}})
	r.must(r.cluster.Create(r.Context(), role))
	r.must(r.cluster.Create(r.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: r.own}},
	}))
	eventually(r.T, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: r.own, NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: "/granted"},
		}}
		r.must(r.cluster.Create(r.Context(), review))
		if !review.Status.Allowed {
			return errors.New("the role is not in force")
		}
		return nil
	})
	user, err := r.cluster.AddUser(r.own)
	r.must(err)
	return user
}

// Package cluster runs a real etcd and kube-apiserver on loopback.
package cluster

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
)

// Almighty is the group whose members RBAC allows everything. Unlike the members of system:masters, they are subject to API
// Priority and Fairness, as a Pod is.
const Almighty = "almighty"

// errorLine matches a line in which the API server or etcd reports an error.
var errorLine = regexp.MustCompile(`(?m)^([EF]\d{4} |Error: |panic: |\{"level":"(error|fatal)").*`)

func init() {
	runtimelog.SetLogger(logr.Discard()) // envtest complains unless there is one.
}

// Cluster is a running control plane. Its Client is an administrator's.
type Cluster struct {
	client.Client
	// Dir is removed by Stop.
	Dir string
	// Admin is the administrator, whose requests are not audited.
	Admin User

	env     *envtest.Environment
	output  *os.File   // what etcd and the API server print
	signing sync.Mutex // envtest's CA is not safe for concurrent use
}

// User holds one user's credentials for the API server.
type User struct {
	Name       string
	Config     *rest.Config
	Kubeconfig string
}

// TradeMemoryForSpeed makes etcd and the API server collect garbage less often. It sets this process's environment, which
// envtest passes on to them.
func TradeMemoryForSpeed() {
	_ = os.Setenv("GOGC", "400") // The name is valid.
}

// Start runs a control plane. flags are given to the API server.
func Start(ctx context.Context, flags map[string]string) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "cainjector-cluster-")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	c := &Cluster{Dir: dir}
	if err := c.start(ctx, flags); err != nil {
		_ = c.Stop() // The first error is the one that matters.
		return nil, errors.Wrap(err, "starting a control plane")
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, flags map[string]string) (err error) {
	if err := c.configure(ctx, flags); err != nil {
		return err
	}
	config, err := c.env.Start()
	if err != nil {
		return c.explain(err)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c.Admin, err = c.Save("admin", config)
	if err != nil {
		return err
	}

	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, apiregistrationv1.AddToScheme)
	if err := types.AddToScheme(scheme); err != nil {
		return errors.WithStack(err)
	}
	c.Client, err = client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(c.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: Almighty},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: Almighty}},
	}))
}

func (c *Cluster) configure(ctx context.Context, flags map[string]string) (err error) {
	paths := map[string]string{}
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
		path, err := Tool(name)
		if err != nil {
			return err
		}
		paths[name] = path
	}
	policy := filepath.Join(c.Dir, "audit-policy.yaml")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return errors.WithStack(err)
	}
	c.output, err = os.Create(filepath.Join(c.Dir, "output.log"))
	if err != nil {
		return errors.WithStack(err)
	}
	var serving, etcdClients, etcdPeers *url.URL
	for _, address := range []**url.URL{&serving, &etcdClients, &etcdPeers} {
		*address, err = FreeAddress(ctx)
		if err != nil {
			return err
		}
	}
	etcd := &envtest.Etcd{Path: paths["etcd"], URL: etcdClients, Err: c.output}
	etcd.Configure().Set("listen-peer-urls", etcdPeers.String())
	etcd.Configure().Set("quota-backend-bytes", strconv.Itoa(8<<30)) // The benchmark's fan-out at ten times overflows the default.

	// With a directory of its own, the API server keeps its certificates over a restart.
	server := &envtest.APIServer{Path: paths["kube-apiserver"], CertDir: c.Dir, Err: c.output}
	server.Address, server.Port = serving.Hostname(), serving.Port()
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("shutdown-send-retry-after", "true"). // Otherwise it waits a minute for open watches.
		Set("audit-policy-file", policy).
		Set("audit-log-path", c.auditLog()).
		Set("audit-log-maxsize", "10000")
	for name, value := range flags {
		server.Configure().Set(name, value)
	}
	c.env = &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: server, Etcd: etcd, KubectlPath: paths["kubectl"]},
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	return nil
}

// explain adds the servers' last errors to a failed start, which envtest reports only as a timeout.
func (c *Cluster) explain(err error) error {
	output, _ := os.ReadFile(c.output.Name()) // The start's error is the one that matters.
	lines := errorLine.FindAll(output, -1)
	return errors.Wrapf(err, "the servers' last errors were %q", lines[max(0, len(lines)-5):])
}

// Stop ends both processes and removes their files.
func (c *Cluster) Stop() error {
	defer os.RemoveAll(c.Dir)
	defer c.output.Close()
	if c.env == nil {
		return nil
	}
	return errors.Wrap(c.env.Stop(), "stopping the control plane")
}

// StopAPIServer leaves etcd running.
func (c *Cluster) StopAPIServer() error {
	return errors.WithStack(c.env.ControlPlane.APIServer.Stop())
}

// StartAPIServer brings the API server back at the same address.
func (c *Cluster) StartAPIServer() error {
	return c.explain(c.env.ControlPlane.APIServer.Start())
}

// AddUser returns a user who has only the rights of the groups.
func (c *Cluster) AddUser(name string, groups ...string) (User, error) {
	c.signing.Lock()
	defer c.signing.Unlock()
	user, err := c.env.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{})
	if err != nil {
		return User{}, errors.WithStack(err)
	}
	return c.Save(name, user.Config())
}

// Save writes a kubeconfig for a connection.
func (c *Cluster) Save(name string, config *rest.Config) (User, error) {
	file, err := os.CreateTemp(c.Dir, "kubeconfig-")
	if err != nil {
		return User{}, errors.WithStack(err)
	}
	defer file.Close()
	return User{Name: name, Config: config, Kubeconfig: file.Name()}, errors.WithStack(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData,
			CertificateAuthority: config.CAFile}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
			Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, file.Name()))
}

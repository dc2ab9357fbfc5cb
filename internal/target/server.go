package target

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

const defaultPort = 443

// QuotedPort and UnknownPort stand for a Service's port that a manifest gives as a string. QuotedPort is a number in quotes,
// and UnknownPort is any other string.
const (
	QuotedPort  = -2
	UnknownPort = -1
)

// Server is the server that a CA field is used to verify: a port of a Service, or else a port of a URL's host. The zero
// value means that the server is unknown.
type Server struct {
	Service types.NamespacedName
	URLHost string
	Port    int32
}

// Host returns the name that the API server verifies, wherever the connection goes.
func (s Server) Host() string {
	if s.IsService() {
		return s.Service.Name + "." + s.Service.Namespace + ".svc"
	}
	return s.URLHost
}

// IsService reports whether the server is named by a Service.
func (s Server) IsService() bool {
	return s.Service.Name != ""
}

// IsLoopbackAddress reports whether the server is a URL whose host is a loopback IP address. A name such as localhost does
// not count.
func (s Server) IsLoopbackAddress() bool {
	return net.ParseIP(s.URLHost).IsLoopback()
}

// String returns the host and the port.
func (s Server) String() string {
	return net.JoinHostPort(s.Host(), strconv.Itoa(int(s.Port)))
}

// serverOf reads the service or the URL of a client configuration.
func serverOf(config map[string]any) Server {
	name, _, _ := unstructured.NestedString(config, "service", "name")
	namespace, _, _ := unstructured.NestedString(config, "service", "namespace")
	if name != "" && namespace != "" {
		port, _, _ := unstructured.NestedInt64(config, "service", "port")
		if variable, _, _ := unstructured.NestedString(config, "service", "port"); variable != "" {
			port = UnknownPort
			if strings.Trim(variable, "0123456789") == "" {
				port = QuotedPort
			}
		}
		return Server{Service: types.NamespacedName{Namespace: namespace, Name: name}, Port: cmp.Or(int32(port), defaultPort)}
	}
	address, _, _ := unstructured.NestedString(config, "url")
	return urlServer(address)
}

func urlServer(address string) Server {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return Server{}
	}
	port, _ := strconv.ParseUint(parsed.Port(), 10, 16) // Zero if there is none.
	return Server{URLHost: parsed.Hostname(), Port: cmp.Or(int32(port), defaultPort)}
}

// serviceHost matches the cluster DNS name of a Service.
var serviceHost = regexp.MustCompile(`^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(\.cluster\.local)?\.?$`)

// NamedService returns the Service that the server's URL names by its cluster DNS name. It returns false for any other host.
func (s Server) NamedService() (types.NamespacedName, bool) {
	match := serviceHost.FindStringSubmatch(strings.ToLower(s.URLHost))
	if match == nil {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: match[2], Name: match[1]}, true
}

// IsAPIServer reports whether the server is the API server, which calls itself through its loopback client and not with the bundle.
func (s Server) IsAPIServer() bool {
	return s == Server{Service: types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, Port: defaultPort}
}

package finding

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/cainjector/cainjector/internal/deployer"
	"github.com/cainjector/cainjector/pkg/sources"
)

// Command is a program and its arguments.
type Command []string

// Kubectl returns a kubectl command. The caller must validate an argument that begins with text from the cluster, which
// could otherwise be read as a flag.
func Kubectl(args ...string) Command {
	return append(Command{"kubectl"}, args...)
}

// Renew returns the command that has cert-manager issue a Certificate again. The caller must know that the name is valid,
// since it could otherwise be read as a flag.
func Renew(certificate types.NamespacedName) Command {
	return Command{"cmctl", "renew", "-n", certificate.Namespace, certificate.Name}
}

// Object is an object that a command acts on.
type Object struct {
	// Noun names the object in a sentence, after "the". Resource is the object's type, as kubectl takes it.
	Noun, Resource string
	Key            types.NamespacedName
	Deployer       deployer.Deployer
}

// SourceObject returns the Object for an object that a source reads.
func SourceObject(ref sources.Ref) Object {
	key := types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
	return Object{Noun: ref.Resource.Kind, Resource: ref.Resource.String(), Key: key}
}

// Kubectl returns a kubectl command on the object. The name follows the resource and a slash, so it cannot be read as a flag.
func (o Object) Kubectl(verb string, args ...string) Command {
	command := Kubectl(verb)
	if o.Key.Namespace != "" {
		command = append(command, "-n", o.Key.Namespace)
	}
	return append(append(command, o.Resource+"/"+o.Key.Name), args...)
}

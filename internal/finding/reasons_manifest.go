package finding

import "github.com/cainjector/cainjector/pkg/sources"

// The mistakes that check finds in manifests.
var (
	WrongNamespace = reason("WrongNamespace", CallsFail, CommandOnly,
		"The target names {wanted}, but the input has {found}",
		"Correct the namespace, either in the target or in the object that it names")
	CertificateRenamed = reason("CertificateRenamed", Refused, CommandOnly,
		"The target names {wanted}, but the input has {found}. "+
			"kustomize's namePrefix and nameSuffix rename an object, and not the annotations that name it",
		"Write {reference} in the annotation, or use kustomize's replacements to write it")
	NameMisspelt = reason("NameMisspelt", Warning, CommandOnly,
		"The target names {wanted}, and the input has {found}",
		"If you mean that object, write {reference} in the annotation")
	NamesSecretOfCertificate = cause("NamesSecretOfCertificate", WrongAnnotation,
		sources.CertificateAnnotation+" names {secret}, which is the Secret of Certificate {name}",
		"Name the Certificate: {namespace}/{name}")
	SourceIsNone = cause("SourceIsNone", InvalidReference,
		`The source is "none", so the manifest's own bundle stays, and the injector reports the target as refused`,
		"Remove the annotation")
	ACMEIssuer = cause("ACMEIssuer", KeyMissing,
		"The Certificate is from the ACME issuer {issuer}, so its Secret will have no ca.crt",
		"Use an issuer that publishes its CA, such as a CA issuer or a SelfSigned issuer")

	CertificateNameMismatch = reason("CertificateNameMismatch", CallsFail, CommandOnly,
		"The dnsNames of {certificate} do not cover {host}, which the target calls",
		"Add {host} to the Certificate's dnsNames")
	UsagesLackServerAuth = cause("UsagesLackServerAuth", ServerCertificateWrongUsage,
		"The usages of {certificate} have `client auth` and not `server auth`, so no server may present the certificate",
		"Add `server auth` to the Certificate's usages")
	ServiceMisnamed = cause("ServiceMisnamed", ServiceNotFound,
		"The target calls Service {service}, but the input has {found}, which its Certificate is for",
		"Write {name} as the name of the Service")
	SelectorMatchesNothing = reason("SelectorMatchesNothing", Warning, CommandOnly,
		"No Pod matches the Service's selector {selector}",
		"If those Pods are the server, correct the selector")
	TargetPortNotDeclared = reason("TargetPortNotDeclared", CallsFail, CommandOnly,
		"The targetPort of Service {service} is {port}, and its Pods declare no port by that name",
		"Name the container's port {port}, or correct the targetPort")
	OtherSecretMounted = reason("OtherSecretMounted", Warning, CommandOnly,
		"The server mounts {mounted}, but the target's CA comes from {source}, which did not issue the mounted certificate",
		"Mount the Secret that the CA comes from, or name the mounted Secret in the annotation")

	BundleInManifest = reason("BundleInManifest", Warning, CommandOnly,
		besideAnnotation+"each upgrade undoes the injected bundle, and calls fail until it is back", removeBundle)
	PlaceholderInCRD = cause("PlaceholderInCRD", BundleInManifest,
		besideAnnotation+"a second apply would undo the injected bundle, and the API server rejects that for a CRD", removeBundle)
	PlainPEMInManifest = cause("PlainPEMInManifest", BundleInManifest,
		besideAnnotation+"each upgrade would undo the injected bundle. The caBundle is also {format}, so the API server rejects it",
		removeBundle)

	AnnotationNotString = reason("AnnotationNotString", Refused, CommandOnly,
		"The value of the annotation {key} is not a string, so the API server rejects the object",
		"Put the value of {key} in quotes")
	ManifestInvalid = reason("ManifestInvalid", Refused, CommandOnly,
		"The kind is {kind}, so the API server rejects the object",
		"Write {proper}")
	PortInQuotes = cause("PortInQuotes", ManifestInvalid,
		"The port of Service {service} is a string, so the API server rejects the object",
		"Remove the quotes around the port")
	UnfilledVariable = reason("UnfilledVariable", Warning, CommandOnly,
		"The name, namespace or port of Service {service} is a variable that has not been filled in, so the Service was not checked",
		"Check the manifest after the substitution")
)

const (
	besideAnnotation = "The manifest has a caBundle beside the annotation that injects one, so "
	removeBundle     = "Remove caBundle from the manifest"
)

package servingcert

import (
	"crypto/tls"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/cainjector/cainjector/test/pki"
)

func TestRenewals(t *testing.T) {
	fake := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	data, err := newCA(fake.Now())
	if err != nil {
		t.Fatal(err)
	}
	s := &Source{config: Config{DNSNames: []string{"metrics"}, LeafDuration: 9 * time.Hour}, clock: fake}
	after := func(period time.Duration) *tls.Certificate {
		fake.Step(period)
		if err := s.renew(usableCA(data, fake.Now())); err != nil {
			t.Fatal(err)
		}
		return s.leaf.Load()
	}
	first := after(0)
	if early, due := after(6*time.Hour-time.Second), after(time.Second); early != first || due == first {
		t.Error("the leaf is not renewed after two thirds of its life")
	}
	if usableCA(data, fake.Now().AddDate(0, 0, 242)) == nil || usableCA(data, fake.Now().AddDate(0, 0, 244)) != nil {
		t.Error("the CA is not renewed after two thirds of its life")
	}
	data[corev1.TLSPrivateKeyKey] = []byte(pki.NewCA("other").KeyPEM())
	if usableCA(data, fake.Now()) != nil {
		t.Error("a CA with another's key is used")
	}
}

func TestSomeoneElsesCAIsUsedUntilItExpires(t *testing.T) {
	old := pki.NewCABetween("theirs", time.Now().AddDate(-9, 0, 0), time.Now().AddDate(1, 0, 0))
	for name, caCrt := range map[string]string{"no ca.crt": "", "its root in ca.crt": pki.NewCA("root").PEM(), "itself in ca.crt": old.PEM()} {
		data := map[string][]byte{corev1.TLSCertKey: []byte(old.PEM()), corev1.TLSPrivateKeyKey: []byte(old.KeyPEM()), "ca.crt": []byte(caCrt)}
		if usableCA(data, time.Now()) == nil || usableCA(data, old.NotAfter) != nil {
			t.Errorf("%s: the CA is replaced while it is usable, or is used when it has expired", name)
		}
	}
}

// Command demo shows an injection, a rotation and a stale server on a real control plane.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/cainjector/cainjector/test/internal/cluster"
	"github.com/cainjector/cainjector/test/internal/fixture"
	"github.com/cainjector/cainjector/test/internal/process"
	"github.com/cainjector/cainjector/test/internal/webhook"
	"github.com/cainjector/cainjector/test/pki"
)

const (
	namespace = "demo"
	patience  = time.Minute
	// callsPerPhase is how many admission calls must pass in each phase of the rotation.
	callsPerPhase = 100
)

type demo struct {
	binary  string
	cluster *cluster.Cluster
	webhook *webhook.Server
	secret  *corev1.Secret
	target  client.Object
}

func main() {
	binary := flag.String("binary", "bin/cainjector", "the `path` of cainjector")
	flag.Parse()
	if err := run(signals.SetupSignalHandler(), *binary); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, binary string) (err error) {
	say("Starting etcd, kube-apiserver and a TLS webhook on loopback")
	ca := pki.NewCA("first demo CA")
	d := &demo{binary: binary, webhook: webhook.Start(ca.Issue("127.0.0.1")), secret: fixture.Secret(namespace, "webhook-ca", ca.PEM())}
	defer d.webhook.Close()
	d.cluster, err = cluster.Start(ctx, nil)
	if err != nil {
		return err
	}
	defer func() {
		say("Cleaning up")
		stopErr := d.cluster.Stop()
		if err == nil {
			err = stopErr
		}
	}()

	if err := d.fail(ctx); err != nil {
		return err
	}
	say("Starting cainjector")
	injector, err := process.Start(ctx, d.cluster.Dir, binary, nil,
		append([]string{"--kubeconfig", d.cluster.Admin.Kubeconfig, "--leader-election-namespace", namespace}, process.Loopback...)...)
	if err != nil {
		return err
	}
	defer injector.Stop() //nolint:errcheck // The demo is over.

	if err := d.pass(ctx); err != nil {
		return errors.Wrapf(err, "after the log\n%s", injector.Log())
	}
	if err := d.rotate(ctx); err != nil {
		return err
	}
	return d.catch(ctx)
}

// fail registers a webhook that the API server has no CA for.
func (d *demo) fail(ctx context.Context) error {
	say("Registering the webhook with no caBundle, and with %s: %s/%s", fixture.FromSecret, namespace, d.secret.Name)
	d.target = fixture.Guard(namespace, d.webhook.URL+"/admit", fixture.From(fixture.FromSecret, d.secret))
	for _, object := range []client.Object{fixture.Namespace(namespace), d.secret, d.target} {
		if err := d.cluster.Create(ctx, object); err != nil {
			return errors.WithStack(err)
		}
	}
	var failure error
	if err := await(ctx, "a call to fail", func() bool { failure = d.call(ctx); return failure != nil }); err != nil {
		return err
	}
	fmt.Printf("An admission call fails: %v\n", failure)
	return d.status(ctx, 1)
}

func (d *demo) pass(ctx context.Context) error {
	if err := d.status(ctx, 0, "--wait"); err != nil {
		return err
	}
	if err := await(ctx, "a call to pass", func() bool { return d.call(ctx) == nil }); err != nil {
		return err
	}
	fmt.Println("\nThe same admission call passes.")
	return nil
}

// rotate changes the CA, then the webhook's certificate, while calls go on.
func (d *demo) rotate(ctx context.Context) error {
	say("Rotating the CA under a steady stream of admission calls")
	calls := webhook.Stream(ctx, d.call)
	defer calls.Stop()
	flow := func() error {
		enough := d.webhook.Admitted.Load() + callsPerPhase
		return await(ctx, "calls to pass", func() bool { return d.webhook.Admitted.Load() >= enough })
	}

	next := pki.NewCA("second demo CA")
	d.secret.Data["ca.crt"] = []byte(next.PEM())
	if err := d.cluster.Update(ctx, d.secret); err != nil {
		return errors.WithStack(err)
	}
	fmt.Println("The Secret holds a new CA. The webhook still presents a certificate from the old one.")
	if err := d.status(ctx, 0, "--wait", "-o", "wide"); err != nil {
		return err
	}
	if err := flow(); err != nil {
		return err
	}
	d.webhook.Present(next.Issue("127.0.0.1"))
	fmt.Println("\nThe webhook now presents a certificate from the new CA.")
	if err := flow(); err != nil {
		return err
	}

	passed, failures := calls.Stop()
	fmt.Printf("%d calls passed and %d failed.\n", passed, len(failures))
	if len(failures) > 0 {
		return errors.Wrap(failures[0], "a call failed during the rotation")
	}
	return nil
}

// catch renews the Secret while the webhook keeps its old certificate, and shows the warning and then the failure.
func (d *demo) catch(ctx context.Context) error {
	say("Renewing the Secret, with a retention of two days, while the webhook keeps its old certificate")
	next := pki.NewCA("third demo CA")
	serving := next.Issue("127.0.0.1")
	d.secret.Data = map[string][]byte{"ca.crt": []byte(next.PEM()), corev1.TLSCertKey: []byte(serving.PEM())}
	retain := func(retention string) error {
		d.secret.Annotations[fixture.Retain] = retention
		return errors.WithStack(d.cluster.Update(ctx, d.secret))
	}
	if err := retain("48h"); err != nil {
		return err
	}
	if err := d.status(ctx, 0, "--verify=false", "--wait", "-o", "name"); err != nil {
		return err
	}
	if err := d.status(ctx, 0); err != nil {
		return err
	}

	say("Skipping those two days")
	if err := retain("0s"); err != nil {
		return err
	}
	if err := await(ctx, "a call to fail", func() bool { return d.call(ctx) != nil }); err != nil {
		return err
	}
	if err := d.status(ctx, 1); err != nil {
		return err
	}

	say("Having the webhook load its certificate")
	d.webhook.Present(serving)
	return d.status(ctx, 0, "--until-rotated")
}

// call sends a request for which the API server calls the webhook.
func (d *demo) call(ctx context.Context) error {
	return errors.WithStack(d.cluster.Create(ctx, fixture.ConfigMap(namespace, "hello", ""), client.DryRunAll))
}

// status shows the command and its output, and checks its exit status.
// The daemon runs as a process, with no ServiceAccount that would confirm its lease, so the command is told the namespace.
func (d *demo) status(ctx context.Context, want int, args ...string) error {
	cmd := exec.CommandContext(ctx, d.binary, append([]string{"status", "--lease-namespace", namespace}, args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + d.cluster.Admin.Kubeconfig}, os.Stdout, os.Stderr
	fmt.Printf("\n$ %s\n", cmd)
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != want {
		return errors.Errorf("cainjector status did not exit with %d: %v", want, err)
	}
	return nil
}

func await(ctx context.Context, what string, done func() bool) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, func(context.Context) (bool, error) { return done(), nil })
	return errors.Wrapf(err, "waiting for %s", what)
}

func say(format string, args ...any) {
	fmt.Printf("\n== "+format+"\n", args...)
}

package check

import (
	"io"
	"io/fs"
	"os"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/lint/manifest"
)

// stdinName stands for standard input in findings.
const stdinName = "<stdin>"

// manifests is the input of check.
type manifests struct {
	keep    func(*manifest.Object) bool
	ignored []string

	objects []*manifest.Object
	// total also counts the objects that were not kept, and files those that had any content.
	total, files int
	// skipped are files below a directory that are not YAML or JSON, and not meant for Kubernetes.
	skipped []string
}

// readAll reports every file that cannot be read.
func (m *manifests) readAll(args []string, stdin io.Reader) error {
	var errs []error
	for _, arg := range args {
		if arg == "-" {
			errs = append(errs, m.readStdin(stdin))
		} else if info, err := os.Stat(arg); err == nil && info.IsDir() {
			errs = append(errs, m.readDirectory(arg))
		} else {
			errs = append(errs, m.readFile(arg))
		}
	}
	if err := command.Aggregate(errs...); err != nil || m.files > 0 {
		return err
	}
	return errors.New("the input is empty, so nothing was checked")
}

// readStdin insists on an object, since a command that fails prints none, and its exit status is easily lost in a pipe.
func (m *manifests) readStdin(stdin io.Reader) error {
	before := m.total
	if err := m.read(stdinName, stdin); err != nil || m.total > before {
		return err
	}
	return errors.New("standard input is empty, or has no Kubernetes object; did the command before the pipe fail?")
}

func (m *manifests) readDirectory(dir string) error {
	names, err := manifest.Files(dir, m.ignored)
	errs := []error{err}
	for _, name := range names {
		if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
			m.skipped = append(m.skipped, name) // Editors make links to nowhere as locks.
			continue
		}
		err := m.readFile(name)
		if unparsed := new(manifest.Error); errors.As(err, &unparsed) && unparsed.Foreign {
			m.skipped = append(m.skipped, name)
		} else {
			errs = append(errs, err)
		}
	}
	return command.Aggregate(errs...)
}

func (m *manifests) readFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return errors.WithStack(err)
	}
	defer file.Close()
	return m.read(name, file)
}

func (m *manifests) read(name string, input io.Reader) error {
	kept, count, err := manifest.Read(name, input, m.keep)
	if errors.Is(err, manifest.ErrEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	m.objects, m.total, m.files = append(m.objects, kept...), m.total+count, m.files+1
	return nil
}

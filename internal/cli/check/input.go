package check

import (
	"io"
	"io/fs"
	"os"

	"github.com/pkg/errors"

	"github.com/cainjector/cainjector/internal/cli/command"
	"github.com/cainjector/cainjector/internal/lint/manifest"
)

// stdinArg stands for standard input among the arguments, and stdinName stands for it in findings.
const stdinArg, stdinName = "-", "<stdin>"

// manifests is the input of check.
type manifests struct {
	keep    func(*manifest.Object) bool
	ignored []string

	objects []*manifest.Object
	// total counts all objects, including those that were not kept. files counts the files that had any content.
	total, files int
	// skipped are files below a directory that are not YAML or JSON, and not meant for Kubernetes.
	skipped []string
	// kustomized are the files that kustomize uses as patches or changes, and kustomizations are the directories that build them.
	kustomized, kustomizations []string
}

// inputFile is a file that was named, or that was found below a directory.
type inputFile struct {
	name  string
	found bool
}

// readAll reads all the files. Its error names every file that cannot be read.
func (m *manifests) readAll(args []string, stdin io.Reader) error {
	files, err := m.expand(args)
	errs := []error{err}
	var names []string
	for _, file := range files {
		if file.name != stdinArg {
			names = append(names, file.name)
		}
	}
	kustomizations := manifest.FindKustomizations(names)
	for _, file := range files {
		switch {
		case file.name == stdinArg:
			errs = append(errs, m.readStdin(stdin))
		case kustomizations.IsKustomization(file.name):
			m.files++
		case kustomizations.IsUnfinished(file.name):
			errs = append(errs, m.parseOnly(file))
		default:
			errs = append(errs, m.readFile(file))
		}
	}
	if len(m.kustomized) > 0 {
		m.kustomizations = kustomizations.Roots()
	}
	if err := command.Aggregate(errs...); err != nil || m.files > 0 {
		return err
	}
	return errors.New("the input is empty, so nothing was checked")
}

// expand replaces each directory among the arguments by the files below that directory.
func (m *manifests) expand(args []string) (files []inputFile, _ error) {
	var errs []error
	for _, arg := range args {
		if info, err := os.Stat(arg); arg == stdinArg || err != nil || !info.IsDir() {
			files = append(files, inputFile{name: arg})
			continue
		}
		names, err := manifest.Files(arg, m.ignored)
		errs = append(errs, err)
		for _, name := range names {
			if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
				m.skipped = append(m.skipped, name) // Editors make links to nowhere as locks.
			} else {
				files = append(files, inputFile{name: name, found: true})
			}
		}
	}
	return files, command.Aggregate(errs...)
}

// parseOnly reads a file that kustomize has yet to build. It keeps no object, and reports only a file that cannot be read.
func (m *manifests) parseOnly(file inputFile) error {
	m.kustomized, m.files = append(m.kustomized, file.name), m.files+1
	return (&manifests{keep: func(*manifest.Object) bool { return false }}).readFile(file)
}

// readStdin reads standard input, and fails if it has no object. A command that fails prints no object, and its exit status
// is easily lost in a pipe.
func (m *manifests) readStdin(stdin io.Reader) error {
	before := m.total
	if err := m.read(stdinName, stdin); err != nil || m.total > before {
		return err
	}
	return errors.New("standard input is empty, or has no Kubernetes object; did the command before the pipe fail?")
}

// readFile reads a file. It skips a file that was found below a directory, if the file is neither YAML nor JSON and is not
// meant for Kubernetes.
func (m *manifests) readFile(file inputFile) error {
	opened, err := os.Open(file.name)
	if err != nil {
		return errors.WithStack(err)
	}
	defer opened.Close()
	err = m.read(file.name, opened)
	if unparsed := new(manifest.Error); file.found && errors.As(err, &unparsed) && unparsed.Foreign {
		m.skipped = append(m.skipped, file.name)
		return nil
	}
	return err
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

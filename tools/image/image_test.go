package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"encoding/json"
	"io"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fromDockerfile returns the configuration and the files of the Dockerfile's last stage.
func fromDockerfile(t *testing.T, arguments map[string]string) (config v1.Config, files []string) {
	t.Helper()
	data, err := os.ReadFile("Dockerfile")
	must(t, err)
	_, stage, _ := strings.Cut(strings.ReplaceAll(string(data), "\\\n", ""), "FROM scratch\n")
	config.Labels, config.ExposedPorts = map[string]string{}, map[string]struct{}{}
	for line := range strings.Lines(os.Expand(stage, func(name string) string { return arguments[name] })) {
		switch words := strings.Fields(line); words[0] {
		case "#", "ARG":
		case "LABEL":
			for _, label := range regexp.MustCompile(`(\S+)="(.*?)"`).FindAllStringSubmatch(line, -1) {
				config.Labels[label[1]] = label[2]
			}
		case "COPY":
			from, to := words[len(words)-2], words[len(words)-1]
			if strings.HasSuffix(to, "/") {
				to += path.Base(from)
			}
			files = append(files, to)
		case "USER":
			config.User = words[1]
		case "EXPOSE":
			for _, port := range words[1:] {
				config.ExposedPorts[port+"/tcp"] = struct{}{}
			}
		case "ENTRYPOINT":
			must(t, json.Unmarshal([]byte(words[1]), &config.Entrypoint))
		default:
			t.Fatalf("the image has no counterpart of %s", line)
		}
	}
	return config, files
}

func TestItHasWhatTheDockerfileHas(t *testing.T) {
	t.Chdir("../..")
	image, err := spec{pkg: "./cmd/cainjector", version: "v1", revision: "abc"}.image(&v1.Platform{OS: "linux"}, []byte("binary"))
	must(t, err)
	config, err := image.ConfigFile()
	must(t, err)
	wantConfig, wantFiles := fromDockerfile(t, map[string]string{"VERSION": "v1", "REVISION": "abc"})
	if !reflect.DeepEqual(config.Config, wantConfig) {
		t.Errorf("got %+v, want %+v", config.Config, wantConfig)
	}

	var files []string
	content := tar.NewReader(mutate.Extract(image))
	for header, err := content.Next(); err == nil; header, err = content.Next() {
		data, err := io.ReadAll(content)
		must(t, err)
		if header.Typeflag == tar.TypeReg {
			files = append(files, "/"+header.Name)
		}
		if strings.HasSuffix(header.Name, ".crt") && !x509.NewCertPool().AppendCertsFromPEM(data) {
			t.Errorf("%s holds no certificate", header.Name)
		}
	}
	slices.Sort(wantFiles)
	if !slices.Equal(slices.Sorted(slices.Values(files)), wantFiles) {
		t.Errorf("got %v, want %v", files, wantFiles)
	}
}

func TestTheSameSourceGivesTheSameBytes(t *testing.T) {
	var archives [2][]byte
	for i := range archives {
		t.Chdir(t.TempDir())
		for name, content := range map[string]string{"LICENSE": "text", "go.mod": "module a", "cmd/a/main.go": "package main\nfunc main() {}"} {
			must(t, os.MkdirAll(filepath.Dir(name), 0o755))
			must(t, os.WriteFile(name, []byte(content), 0o600))
		}
		o := options{spec: spec{pkg: "./cmd/a", version: "v1"}, name: "example.com/a", platforms: "linux/amd64 linux/arm64", archive: "a.tar"}
		_, err := o.run(t.Context())
		must(t, err)
		archives[i], err = os.ReadFile(o.archive)
		must(t, err)
	}
	if !bytes.Equal(archives[0], archives[1]) || !bytes.Contains(archives[0], []byte(`"architecture":"arm64"`)) {
		t.Error("the archives differ, or lack a platform")
	}
}

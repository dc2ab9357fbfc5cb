package finding_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cainjector/cainjector/internal/finding"
)

// New takes the arguments of a wording by their position, which the compiler cannot check.
func TestEachCallOfNewHasTheArgumentsOfItsWording(t *testing.T) {
	_, wordings := finding.All()
	calls := 0
	err := filepath.WalkDir("..", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		for node := range ast.Preorder(file) {
			call, isCall := node.(*ast.CallExpr)
			if !isCall || types.ExprString(call.Fun) != "finding.New" {
				continue
			}
			cause, isNamed := strings.CutPrefix(types.ExprString(call.Args[0]), "finding.")
			if want := wordings[finding.Cause(cause)].Parameters(); isNamed && len(want) != len(call.Args)-1 {
				t.Errorf("%s: %s needs %v", name, types.ExprString(call), want)
			}
			calls++
		}
		return err
	})
	if err != nil || calls == 0 {
		t.Fatalf("%d calls were found: %v", calls, err)
	}
}

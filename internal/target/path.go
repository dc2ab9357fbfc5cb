package target

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// pathSegment is one key of a path.
type pathSegment struct {
	key    string
	each   bool // the value is a list, and the path goes on in each element
	create bool // the value is a map that is made if it is missing
}

// fieldPath leads from an object to any number of CA fields.
type fieldPath []pathSegment

var stepSyntax = regexp.MustCompile(`^(?:\.([\w-]+)|\["([^"\\]+)"\]|\['([^'\\]+)'\])(\[\*\])?`)

// parsePath reads the part of JSONPath that can be written to: .key, ["key"] and [*].
func parsePath(text string) (fieldPath, error) {
	rest := strings.TrimSpace(text)
	if !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	var path fieldPath
	for rest != "" {
		match := stepSyntax.FindStringSubmatch(rest)
		if match == nil {
			return nil, errors.Errorf(`cannot read it from %q on; write key.key, key[*].key or key["other.key"]`, rest)
		}
		path = append(path, pathSegment{key: match[1] + match[2] + match[3], each: match[4] != ""})
		rest = rest[len(match[0]):]
	}
	if path[len(path)-1].each {
		return nil, errors.New("the path must end in a key, not in [*]")
	}
	return path, nil
}

// overlaps reports whether two paths are equal, or either path is a prefix of the other.
func (p fieldPath) overlaps(other fieldPath) bool {
	for i := range min(len(p), len(other)) {
		if p[i].key != other[i].key {
			return false
		}
	}
	return true
}

// fieldLocation is the location of one CA field in an object.
type fieldLocation struct {
	// pointer is the field's JSON pointer.
	pointer string
	// parent is the map that holds the field. It is nil if the map has to be created.
	parent map[string]any
	// grandparent is the map that holds the parent. For a webhook, it is the webhook's entry.
	grandparent map[string]any
	value       any
}

// find returns each location that the path leads to in an object. The field itself need not exist.
func (p fieldPath) find(object map[string]any) []fieldLocation {
	return p.descend(object, nil, "")
}

func (p fieldPath) descend(object, above map[string]any, pointer string) []fieldLocation {
	step, rest := p[0], p[1:]
	value := object[step.key]
	pointer += Pointer(step.key)
	if len(rest) == 0 {
		return []fieldLocation{{pointer: pointer, parent: object, grandparent: above, value: value}}
	}
	if !step.each {
		if child, ok := value.(map[string]any); ok || step.create {
			return rest.descend(child, object, pointer)
		}
		return nil
	}

	var places []fieldLocation
	elements, _ := value.([]any)
	for i, element := range elements {
		if child, ok := element.(map[string]any); ok {
			places = append(places, rest.descend(child, object, pointer+Pointer(strconv.Itoa(i)))...)
		}
	}
	return places
}

// ownedIn reports whether a managedFields entry owns the field at the path. fieldSet is the entry's fieldsV1, as JSON.
// It searches that text for each key of the path in turn, which is far cheaper than parsing it. If the same keys happen
// to appear in that order under other parents, it wrongly takes the entry's manager for an owner of the field.
func (p fieldPath) ownedIn(fieldSet string) bool {
	for _, step := range p {
		var found bool
		_, fieldSet, found = strings.Cut(fieldSet, `"f:`+step.key+`"`)
		if !found {
			return false
		}
	}
	return true
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns the JSON pointer (RFC 6901) that follows the keys.
func Pointer(keys ...string) string {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteString("/" + pointerEscaper.Replace(key))
	}
	return pointer.String()
}

package flags

import (
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cainjector/cainjector/internal/cli/command"
)

// Positive returns an error unless the value of a flag is more than zero.
func Positive[T int | time.Duration](flag string, value T) error {
	if value <= 0 {
		return errors.Errorf("--%s is %v and must be more than zero", flag, value)
	}
	return nil
}

// NotNegative returns an error if the value of a flag is below zero.
func NotNegative(flag string, value time.Duration) error {
	if value < 0 {
		return errors.Errorf("--%s is %v and must not be negative", flag, value)
	}
	return nil
}

// Namespaces returns the trimmed values of a flag, and an error for each value that is not a valid namespace name.
func Namespaces(flag string, values []string) ([]string, error) {
	var errs []error
	var names []string
	for _, value := range values {
		name := strings.TrimSpace(value)
		if len(validation.IsDNS1123Label(name)) > 0 {
			errs = append(errs, errors.Errorf("--%s: %q is not the name of a namespace", flag, value))
		}
		names = append(names, name)
	}
	return names, command.Aggregate(errs...)
}

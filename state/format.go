package state

import (
	"strconv"

	"github.com/juju/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// FormatAnnotation holds the version of the format that an object was stored in.
	FormatAnnotation = "winddown.dev/format"
	// Format is the version that this release writes. It goes up only with a change that
	// an earlier release would misread: a new field that it can ignore is none.
	Format = 1
)

// Stamp returns the annotations of an object that is being created.
func Stamp() map[string]string { return map[string]string{FormatAnnotation: strconv.Itoa(Format)} }

// CheckFormat refuses an object that only a later release can read.
func CheckFormat(object metav1.Object) error {
	text, stamped := object.GetAnnotations()[FormatAnnotation]
	if format, err := strconv.Atoi(text); stamped && (err != nil || format > Format) {
		return errors.Errorf("%s is stored in format %.20q, and this winddown knows formats up to %d: install the release that wrote it, or a later one",
			object.GetName(), text, Format)
	}
	return nil
}

package state

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	defaultKeep   = 50
	defaultMaxAge = 7 * 24 * time.Hour
	// MaxAgeAnnotation tells how long a Departure is kept once its application has gone.
	MaxAgeAnnotation = "winddown.dev/max-age"
)

// Retention says how long an application's Departures are kept.
//
// +kubebuilder:object:generate=true
type Retention struct {
	// Keep is how many of the latest are kept. The default is 50.
	//
	// +optional
	// +kubebuilder:validation:Minimum=0
	Keep *int32 `json:"keep,omitempty"`

	// MaxAge is how long each is kept. The default is 168h, which is 7 days.
	//
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(s|m|h))+$')",message="must be a duration in hours, minutes or seconds, such as 720h"
	MaxAge *metav1.Duration `json:"maxAge,omitempty"`

	// Purge deletes them, and the application's Events, when the Application goes.
	//
	// +optional
	Purge bool `json:"purge,omitempty"`
}

// Limits fills in the defaults.
func (r Retention) Limits() (keep int, maxAge time.Duration) {
	return int(ptr.Deref(r.Keep, defaultKeep)), ptr.Deref(r.MaxAge, metav1.Duration{Duration: defaultMaxAge}).Duration
}

// MaxAgeOf returns how long a Departure was to be kept when it was written.
func MaxAgeOf(departure metav1.Object) time.Duration {
	if maxAge, err := time.ParseDuration(departure.GetAnnotations()[MaxAgeAnnotation]); err == nil {
		return maxAge
	}
	return defaultMaxAge
}

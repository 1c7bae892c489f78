package state

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/cpuset"
)

const (
	// ApplicationLabel names the application that an object belongs to.
	ApplicationLabel = "winddown.dev/application"

	// Finalizer keeps an object from being deleted until winddown is done with it.
	Finalizer = "winddown.dev/teardown"

	// UsedAnnotation marks a volume claim that holds the data of a removed unit. Its value is the
	// application's name. That a claim exists does not show that it was used, because Kubernetes also
	// creates one for a pod that never gets past the init container.
	UsedAnnotation = "winddown.dev/used"

	// ManagedSelector selects what winddown has created for any application.
	ManagedSelector = managedByLabel + "=" + managedBy + "," + ApplicationLabel

	managedByLabel = "app.kubernetes.io/managed-by"
	managedBy      = "winddown"
)

// Labels returns the labels of an object that winddown creates for an
// application.
func Labels(application string) labels.Set {
	return labels.Set{managedByLabel: managedBy, ApplicationLabel: application}
}

// Manages reports whether the labels mark an object that winddown created for
// the application.
func Manages(application string, objectLabels map[string]string) bool {
	return objectLabels[managedByLabel] == managedBy && objectLabels[ApplicationLabel] == application
}

// Ordinal is a pod's position in its StatefulSet.
type Ordinal int32

// PodName returns the name of the application's pod at this ordinal, which is
// also the name of its Unit.
func (o Ordinal) PodName(application string) string {
	return application + "-" + strconv.Itoa(int(o))
}

// UnitName returns the unit's name as the CLI and hooks show it: "db/2".
func (o Ordinal) UnitName(application string) string {
	return fmt.Sprintf("%s/%d", application, o)
}

// ClaimName returns the name of the volume claim that a StatefulSet makes from
// the named template for this ordinal.
func (o Ordinal) ClaimName(application, storage string) string {
	return storage + "-" + o.PodName(application)
}

// IsWanted reports whether an application of the given scale has a unit at this ordinal.
// first is the StatefulSet's ordinals.start.
func (o Ordinal) IsWanted(first Ordinal, scale int32) bool {
	return o >= first && int32(o-first) < scale
}

// SplitPodName is the inverse of [Ordinal.PodName].
func SplitPodName(name string) (application string, ordinal Ordinal, ok bool) {
	dash := strings.LastIndexByte(name, '-')
	if dash < 1 {
		return "", 0, false
	}
	n, err := strconv.ParseInt(name[dash+1:], 10, 32)
	application, ordinal = name[:dash], Ordinal(n)
	if err != nil || ordinal.PodName(application) != name {
		return "", 0, false
	}
	return application, ordinal, true
}

// Ordinals is a set of ordinals written as ranges, such as "0-2,5". This form stays short for a large
// application, which matters because each Unit can hold a copy.
//
// +kubebuilder:validation:Pattern=`^([0-9]{1,10}(-[0-9]{1,10})?(,[0-9]{1,10}(-[0-9]{1,10})?)*)?$`
type Ordinals string

// NewOrdinals returns the set of the given ordinals.
func NewOrdinals(ordinals ...Ordinal) Ordinals {
	members := make([]int, len(ordinals))
	for i, o := range ordinals {
		members[i] = int(o)
	}
	return Ordinals(cpuset.New(members...).String())
}

// maxOrdinals is more ordinals than any application has. A range that is written by hand can cover
// billions in a few characters, and listing them would use up the controller's memory.
const maxOrdinals = 10 * MaxScale

// List returns the ordinals in ascending order. It returns none if the set is malformed, or far larger
// than an application can be.
func (s Ordinals) List() []Ordinal {
	if !s.canList() {
		return nil
	}
	set, err := cpuset.Parse(string(s))
	if err != nil {
		return nil
	}
	ordinals := make([]Ordinal, 0, set.Size())
	for _, o := range set.List() {
		ordinals = append(ordinals, Ordinal(o))
	}
	return ordinals
}

// canList reports whether the set is well formed, and has at most maxOrdinals members.
func (s Ordinals) canList() bool {
	var size int64
	for span := range strings.SplitSeq(string(s), ",") {
		first, last, _ := strings.Cut(span, "-")
		from, fromErr := strconv.ParseInt(first, 10, 32)
		to, toErr := strconv.ParseInt(cmp.Or(last, first), 10, 32)
		if fromErr != nil || toErr != nil || to < from {
			return false
		}
		size += to - from + 1
		if size > maxOrdinals {
			return false
		}
	}
	return true
}

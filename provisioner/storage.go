package provisioner

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

// usedAnnotation marks a claim that a removed unit has left its data on. A claim
// can exist without that: the StatefulSet makes one for a pod that waits in init.
const usedAnnotation = "winddown.dev/used"

func (s *snapshot) deletesStorage() bool {
	return s.app != nil && s.app.Spec.Teardown.Storage == state.DeleteStorage
}

// claimsToDelete returns the claims that go with a unit whose teardown succeeded.
func (s *snapshot) claimsToDelete(u *state.Unit) []types.UID {
	if !s.deletesStorage() {
		return nil
	}
	var uids []types.UID
	for _, claim := range s.claimsOf(u.Spec.Ordinal, u.StorageNames()...) {
		uids = append(uids, claim.UID)
	}
	return uids
}

// settleStorage deletes or marks the claims of a dead unit whose pod has gone.
// The unit stays until it is done, so that no successor meets a dying claim.
func settleStorage(s *snapshot, u *state.Unit) (actions []action, done bool) {
	listed := u.Spec.Teardown.DeleteClaims
	lingering := false
	for _, claim := range s.claimsOf(u.Spec.Ordinal, u.StorageNames()...) {
		switch ours := slices.Contains(listed, claim.UID); {
		case ours && claim.DeletionTimestamp != nil:
			lingering = true
		case ours && s.deletesStorage():
			actions = append(actions, deleteClaim{claim})
		case (ours || len(listed) == 0) && u.Started() && !metav1.HasAnnotation(*claim, usedAnnotation):
			actions = append(actions, markClaim{claim, true})
		}
	}
	// A deleted claim lingers while a scheduled pod names it.
	if pod := s.held(u.Spec.Ordinal); lingering && pod != nil && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
		actions = append(actions, deletePod{pod})
	}
	return actions, len(actions) == 0 && !lingering
}

// storageFor describes the volumes that a unit at the ordinal will find.
func (s *snapshot) storageFor(o state.Ordinal) []state.Storage {
	var storage []state.Storage
	for _, name := range StorageNames(s.set) {
		reused := slices.ContainsFunc(s.claimsOf(o, name), func(claim *metav1.ObjectMeta) bool {
			// What is older than the Application has a past that winddown cannot know.
			return claim.DeletionTimestamp == nil &&
				(metav1.HasAnnotation(*claim, usedAnnotation) || claim.CreationTimestamp.Before(&s.app.CreationTimestamp))
		})
		storage = append(storage, state.Storage{Name: name, Reused: reused})
	}
	return storage
}

// markedClaims returns the application's claims that carry [usedAnnotation].
func (s *snapshot) markedClaims() []*metav1.ObjectMeta {
	var claims []*metav1.ObjectMeta
	for _, claim := range s.claims {
		if claim.Annotations[usedAnnotation] == s.key.Name {
			claims = append(claims, claim)
		}
	}
	return claims
}

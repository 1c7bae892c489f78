package plan

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/kube/claimnote"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// losesStorage reports whether the unit's volume claims are to be deleted when it is removed.
func (s *Snapshot) losesStorage(u *state.Unit) bool {
	// A request in a Unit from a backup was about the original volumes, and not about the restored ones.
	isCopy := u.AwaitsRestore() || s.hasOwnerFromBackup(u)
	return s.App != nil && !isCopy && u.LosesStorage(s.App.Spec.Teardown.Storage)
}

// storageDestroyed reports whether the unit's volume claims were listed for deletion, and have all been
// deleted.
func (s *Snapshot) storageDestroyed(u *state.Unit) bool {
	listed := u.Spec.Teardown.DeleteClaims
	return len(listed) > 0 && !slices.ContainsFunc(s.claimsOf(u.Spec.Ordinal, u.StorageNames()...), func(claim *metav1.ObjectMeta) bool {
		return slices.Contains(listed, claim.UID) && claim.DeletionTimestamp == nil
	})
}

// finalizeClaims deletes the volume claims of a dead unit whose pod has been deleted, or annotates them if
// they are kept. The Unit remains until done is true, so that the next unit at its ordinal never gets a
// terminating claim.
func finalizeClaims(s *Snapshot, u *state.Unit) (actions []Action, done bool) {
	listed := u.Spec.Teardown.DeleteClaims
	claims := s.claimsOf(u.Spec.Ordinal, u.StorageNames()...)
	if s.losesStorage(u) && len(listed) == 0 && len(claims) > 0 {
		// The UIDs are stored first, so that a new claim with the same name is never deleted.
		return []Action{editUnit(u, "list the volume claims to delete", func(u *state.Unit) {
			for _, claim := range claims {
				u.Spec.Teardown.DeleteClaims = append(u.Spec.Teardown.DeleteClaims, claim.UID)
			}
		})}, false
	}
	anyTerminating := false
	for _, claim := range claims {
		isListed := slices.Contains(listed, claim.UID)
		removedNote := claimnote.Note{Application: s.Key.Name, Unit: u.UID, Life: state.Dead, Kept: isListed}
		note := claimnote.Of(claim)
		hasData := u.Started() || note.IsMember()
		switch {
		case isListed && claim.DeletionTimestamp != nil:
			anyTerminating = true
		case note == removedNote:
			// A listed claim that has been kept stays, even if its deletion is asked for again: the Unit may be gone by then.
		case isListed && s.losesStorage(u):
			actions = append(actions, DeleteClaim{claim})
		case isListed || len(listed) == 0 && hasData:
			actions = append(actions, AnnotateClaim{Claim: claim, Note: removedNote})
		}
	}
	// Kubernetes keeps a deleted claim for as long as a scheduled pod refers to it.
	if pod := s.podBlockedInInit(u.Spec.Ordinal); anyTerminating && pod != nil && pod.Spec.NodeName != "" {
		actions = append(actions, DeletePod{pod})
	}
	// A forced unit does not wait for a claim that something else keeps, unless the next unit at its ordinal needs the name.
	mustWait := anyTerminating && (!u.Forced() || s.isWanted(u.Spec.Ordinal))
	return actions, len(actions) == 0 && !mustWait
}

// storageFor describes the volumes that a unit at the ordinal will find. previous is what its Unit already
// lists. Whether a volume is reused is decided only once, when it is first listed.
func (s *Snapshot) storageFor(o state.Ordinal, previous []state.Storage) []state.Storage {
	var storage []state.Storage
	for _, name := range podtemplate.StorageNames(s.Set) {
		reused := slices.ContainsFunc(s.claimsOf(o, name), func(claim *metav1.ObjectMeta) bool {
			// A claim that is older than the Application may have been used before winddown could record that.
			used := metav1.HasAnnotation(*claim, state.UsedAnnotation) || metav1.HasAnnotation(*claim, claimnote.Annotation)
			isOlder := claim.CreationTimestamp.Before(&s.App.CreationTimestamp) && (!s.isGated() || s.hadClaimsBeforeGate(o))
			return claim.DeletionTimestamp == nil && (used || isOlder)
		})
		if i := slices.IndexFunc(previous, func(known state.Storage) bool { return known.Name == name }); i >= 0 {
			reused = previous[i].Reused
		}
		location, block := s.findMount(name)
		storage = append(storage, state.Storage{Name: name, Reused: reused, Location: location, Block: block})
	}
	return storage
}

// findMount returns the path of the volume in the workload container, and whether it is a block device. The
// path is "" if that container does not mount it.
func (s *Snapshot) findMount(volume string) (location string, block bool) {
	for _, container := range s.Set.Spec.Template.Spec.Containers {
		if container.Name != s.App.Spec.Hooks.Container {
			continue
		}
		for _, device := range container.VolumeDevices {
			if device.Name == volume {
				return device.DevicePath, true
			}
		}
		for _, mount := range container.VolumeMounts {
			if mount.Name == volume && (location == "" || mount.SubPath == "") {
				location = mount.MountPath
			}
		}
	}
	return location, false
}

// ClaimsToRead returns the names of the volume claims that a plan can depend on, unless the Application is
// being deleted. They are the claims of dead units, of units whose list of storage is out of date, and of
// ordinals with no Unit. The claims of a unit whose pod winddown creates are among them too.
func (s *Snapshot) ClaimsToRead() (names []string) {
	add := func(o state.Ordinal, storage []string) {
		for _, name := range storage {
			names = append(names, o.ClaimName(s.Key.Name, name))
		}
	}
	for _, unit := range s.unitsWhere(isDead) {
		add(unit.Spec.Ordinal, unit.StorageNames())
	}
	if s.Set == nil {
		return names
	}
	storage := podtemplate.StorageNames(s.Set)
	for _, unit := range s.unitsWithOwnPods() {
		if pod := s.Pods[unit.Spec.Ordinal]; pod == nil || pod.Spec.NodeName == "" {
			add(unit.Spec.Ordinal, storage)
		}
	}
	for _, unit := range s.unitsWhere(func(u *state.Unit) bool { return !isDead(u) && !slices.Equal(u.StorageNames(), storage) }) {
		add(unit.Spec.Ordinal, storage)
	}
	count := max(s.scale(), s.replicas())
	if s.wasCutBeforeAdoption() {
		count = max(count, 2) // For cutReplicasError.
	}
	for _, o := range s.ordinals(min(count, state.MaxScale)) {
		if s.Units[o] == nil {
			add(o, storage)
		}
	}
	return names
}

// annotatedClaims returns the claims that winddown has annotated for the application.
func (s *Snapshot) annotatedClaims() []*metav1.ObjectMeta {
	var claims []*metav1.ObjectMeta
	for _, name := range slices.Sorted(maps.Keys(s.Claims)) {
		if HasClaimNote(s.Claims[name], s.Key.Name) {
			claims = append(claims, s.Claims[name])
		}
	}
	return claims
}

// HasClaimNote reports whether winddown has annotated the claim for the application.
func HasClaimNote(claim *metav1.ObjectMeta, application string) bool {
	return claim.Annotations[state.UsedAnnotation] == application || claimnote.Of(claim).Application == application
}

// claimsOf returns the existing volume claims at the ordinal, for the named claim templates.
func (s *Snapshot) claimsOf(o state.Ordinal, storage ...string) []*metav1.ObjectMeta {
	var claims []*metav1.ObjectMeta
	for _, name := range storage {
		if claim := s.Claims[o.ClaimName(s.Key.Name, name)]; claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

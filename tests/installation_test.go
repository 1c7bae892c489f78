//go:build e2e

package tests

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"winddown.dev/winddown/tests/internal/rig"
)

var (
	rounds = flag.Int("rounds", 1, "how many times an application is adopted and removed while the controller is being killed")
	seed   = flag.Uint64("seed", 1, "the seed of the tests that choose at random")
)

// The tests in this file change the installation, so they are not parallel.

func awaitNoApplications(t *testing.T) {
	t.Helper()
	rig.Must(t, rig.Contains(kubectl("wait", "--for=delete", "wdapp", "--all", "--all-namespaces", "--timeout=3m").String(), "exit code 0"))
}

// loadRetaggedImage loads winddown's image into the sandbox under another tag, and returns that tag.
func loadRetaggedImage(t *testing.T) string {
	t.Helper()
	tag, err := name.NewTag(*image + "-next")
	rig.Must(t, err)
	loaded, err := tarball.ImageFromPath("../dist/winddown.tar", nil)
	rig.Must(t, err)
	path := filepath.Join(t.TempDir(), "next.tar")
	rig.Must(t, tarball.WriteToFile(path, tag, loaded))
	rig.Must(t, rig.Contains(rig.Run(t.Context(), "", "../bin/sandbox", "load", path).String(), "exit code 0"))
	return tag.String()
}

// This test covers several scenarios in a row, because each installation is slow. It spells out the names of
// the installed objects, so that it fails if a released name changes.
func TestInstallationFromHelmToNothing(t *testing.T) {
	awaitNoApplications(t)
	t.Cleanup(func() { mustInstall(t, cluster.CLI, "install", "--image", *image, "--namespaces=") })
	requireClean := func() {
		t.Helper()
		rig.Await(t, func() error {
			left := append(listLeftovers(t), listLeftovers(t, "--all-namespaces")...)
			return rig.Expect(len(left) == 0, "winddown has left %q", left)
		})
	}
	mustRun(t, cluster.CLI, "uninstall")

	// Install the chart, confined to two namespaces.
	db := cluster.StartUnmanaged(t, rig.WithoutAudit, rig.Replicas(3), rig.Hold("remove"))
	shortLived := cluster.StartUnmanaged(t, rig.WithoutAudit, rig.Replicas(1))
	template := db.StoredStatefulSet().Spec.Template
	chart := words("upgrade --install winddown ../deploy/chart --namespace=winddown-system --create-namespace --wait --set=namespaces={" + db.Namespace + "," + shortLived.Namespace + "}")
	mustInstall(t, "helm", append(chart, "--set=image="+*image)...)
	rig.Must(t, rig.Contains(db.TryWinddown("install", "--image", *image).Stderr, "use helm"))
	rig.Equal(t, "the controller may list other pods", words(kubectl("auth", "can-i", "list", "pods", "--as", rig.ControllerAccount).Stdout), "no")
	db.RequireKubectlRefused(`{"apiVersion":"winddown.dev/v1alpha1","kind":"Application","metadata":{"name":"db"}}`, words("create --namespace=default --filename=-"), "confined to other namespaces")
	shortLived.Winddown("adopt", "db", "--hooks", shortLived.HooksDir(), "--yes")
	db.Winddown("adopt", "db", "--hooks", db.HooksDir(), "--yes", "--wait")
	shortLived.AwaitReady()
	shortLived.Kubectl("", "delete", "namespace", shortLived.Namespace, "--timeout=3m")

	// An upgrade updates the CRDs too, and restarts no workload.
	chart[len(chart)-1] = "--set=namespaces={" + db.Namespace + "}"
	chart[3] = filepath.Join(t.TempDir(), "chart")
	rig.Must(t, os.CopyFS(chart[3], os.DirFS("../deploy/chart")))
	definition := filepath.Join(chart[3], "templates/crds/winddown.dev_units.yaml")
	text, err := os.ReadFile(definition)
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(definition, bytes.Replace(text, []byte("              adoptedPod:"), []byte("              future: {type: string}\n              adoptedPod:"), 1), 0o600))
	next := loadRetaggedImage(t)
	generation := db.StoredStatefulSet().Generation
	mustInstall(t, "helm", append(chart, "--set=image="+next)...)
	db.Kubectl("", "patch", "wdunit/db-2", "--type=merge", `--patch={"spec":{"future":"kept"}}`)
	rig.Await(t, func() error {
		return rig.Expect(db.StoredApplication().Status.ControllerImage == next, "the new controller does not lead")
	})
	db.Scale(2)
	db.Unit(2).AwaitHook("remove", 1)
	rig.Must(t, rig.Contains(fmt.Sprint(db.Unit(2).TryEvict()), "db/2 is being torn down"))
	rig.Equal(t, "a field that this release does not know", words(db.Kubectl("", "get", "wdunit/db-2", "--output=jsonpath={.spec.future}")), "kept")

	// The agent's upgrade waits for the teardown.
	db.Winddown("upgrade-agent", "--all")
	db.AwaitMessage("waiting for db/2")
	rig.Must(t, rig.Expect(db.StoredStatefulSet().Generation == generation, "the template has changed"))
	db.Resume("remove")
	db.Winddown("upgrade-agent", "db", "--wait")
	for _, unit := range []rig.Unit{db.Unit(0), db.Unit(1)} {
		unit.RequireHooks(rig.RestartHooks, list("stop(restart)"), rig.RestartHooks)
		rig.Equal(t, "its agent", []string{unit.Pod().Spec.InitContainers[0].Image}, next)
	}

	// If the controller is uninstalled during a teardown, "uninstall --force" still releases everything.
	db.Hold("remove")
	db.Scale(1)
	db.Unit(1).AwaitHook("remove", 1)
	mustRun(t, "helm", "uninstall", "winddown", "--namespace=winddown-system")
	rig.Must(t, rig.Contains(db.TryWinddown("uninstall").String(), "exit code 1", db.Namespace+"/db", "--force"))
	db.Resume("remove")
	mustRun(t, cluster.CLI, "uninstall", "--force")
	requireOriginalTemplate(t, db, template, 1)
	rig.Equal(t, "removed", removedPods(db), "db-1", "db-2")
	kubectl("delete", "namespace", "winddown-system") // Helm made it.
	requireClean()

	// Deleting the CRDs also releases the application.
	mustInstall(t, cluster.CLI, "install", "--image", *image)
	db.PatchStatefulSet(`{"spec":{"replicas":2}}`)
	db.Unit(1).AwaitReadiness(true)
	db.Winddown("adopt", "db", "--hooks", db.HooksDir(), "--yes", "--wait")
	stop := watchForOutage(t, db)
	before := db.Journal().Hooks()
	db.Kubectl("", words("delete crd applications.winddown.dev units.winddown.dev departures.winddown.dev --timeout=3m")...)
	stop()
	requireOriginalTemplate(t, db, template, 2)
	rig.Equal(t, "hooks", db.Journal().Hooks(), before...)
	mustRun(t, cluster.CLI, "uninstall")
	requireClean()
}

func TestGarbageCollectorDeletesOnlyWhatHasLostItsOwner(t *testing.T) {
	skipIfShort(t)
	db := cluster.Start(t, rig.Replicas(2))
	db.ScaleAndWait(1)
	others := createLookAlikes(db)
	db.EndAudit()
	start := cluster.StopController(t)
	db.Kubectl("", "delete", "wdapp/db", "--wait=false")
	db.Kubectl("", "patch", "wdapp/db", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	start()
	rig.Must(t, rig.Contains(db.Winddown(words("remove-application db --purge --dry-run")...).Stdout, "db, which has already been removed"))
	purged := db.Winddown(words("remove-application db --purge --destroy-storage")...)
	rig.Must(t, rig.Contains(purged.String(), "db: purged", "no volume claim is deleted"))
	awaitNothingLeft(t, db, others...)
	db.Unit(0).AwaitReadiness(true)
	db.Unit(0).RequireHooks(rig.SetupHooks)
}

// createLookAlikes creates objects that winddown must not delete. Each has winddown's labels or a name like
// winddown's, but not both. It returns them as listLeftovers would.
func createLookAlikes(db *rig.App) []string {
	db.Kubectl("", "create", "configmap", "db-hooks-backup")
	db.Kubectl("", "create", "configmap", "db-hooks-0123456789abcdef")
	db.Kubectl("", words("create role db-reader --verb=get --resource=pods")...)
	db.Kubectl("", words("create role winddown-agent-other --verb=get --resource=pods")...)
	db.Kubectl("", words("label configmap/db-hooks-backup role/db-reader app.kubernetes.io/managed-by=winddown winddown.dev/application=db")...)
	db.Kubectl("", words("label configmap/db-hooks-0123456789abcdef winddown.dev/application=db winddown.dev/hook-revision=true")...)
	return []string{"ConfigMap/db-hooks-0123456789abcdef", "ConfigMap/db-hooks-backup", "Role/db-reader", "Role/winddown-agent-other"}
}

func TestNothingIsLeftThoughTheControllerIsKilled(t *testing.T) {
	skipIfShort(t)
	db := cluster.StartUnmanaged(t, rig.Replicas(1))
	random := rand.New(rand.NewPCG(*seed, 0))
	others := createLookAlikes(db)
	kills := 0
	for round := range *rounds {
		// If the StatefulSet's creator wrote the 1, the adoption could not tell it from replicas that a manifest has dropped.
		db.Kubectl("", "scale", "statefulset/db", "--replicas=1")
		db.Unit(0).AwaitReadiness(true)
		first := db.HooksDir()
		db.Hooks["version"] = fmt.Sprint(round)
		for _, step := range [][]string{
			{"adopt", "db", "--hooks", first, "--yes"}, words("scale-application db 3"), {"refresh", "db", "--hooks", db.HooksDir()},
			words("scale-application db 2"), words("remove-application db --purge"),
		} {
			done := make(chan rig.Result)
			go func() { done <- db.TryWinddown(append(step, "--wait", "--timeout=3m")...) }()
			// Most of the controller's writes come soon after a request.
			delay := time.Duration(random.ExpFloat64() * float64(time.Second))
			if random.IntN(3) > 0 {
				time.Sleep(delay)
				cluster.KillController(t)
				kills++
			}
			rig.Must(t, rig.Contains((<-done).String(), "exit code 0"))
		}
	}
	awaitNothingLeft(t, db, others...)
	cluster.ScaleController(t, 2)
	rig.Must(t, rig.Expect(kills > 0, "with this seed the controller was never killed"))
	t.Logf("%d rounds, with %d kills", *rounds, kills)
}

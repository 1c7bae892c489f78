package provisioner

import (
	"reflect"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

var (
	applicationLabels = []string{"namespace", "application"}

	scaleMetric = prometheus.NewDesc("winddown_application_scale",
		"The number of units wanted.", applicationLabels, nil)
	stalledMetric = prometheus.NewDesc("winddown_application_stalled",
		"1 while the application waits for something that a person must do.", applicationLabels, nil)
	unitsMetric = prometheus.NewDesc("winddown_units",
		"The number of units in each life.", []string{"namespace", "application", "life"}, nil)
	failingMetric = prometheus.NewDesc("winddown_units_failing",
		"The number of units whose current hook has failed.", applicationLabels, nil)
	teardownAgeMetric = prometheus.NewDesc("winddown_oldest_teardown_seconds",
		"How long the longest unfinished teardown has lasted, or 0.", applicationLabels, nil)
)

// metrics counts actions, and reads all else from the caches when it is scraped.
type metrics struct {
	caches  *caches
	actions *prometheus.CounterVec
}

func newMetrics(registerer prometheus.Registerer, caches *caches) *metrics {
	m := &metrics{caches: caches, actions: promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "winddown_actions_total",
		Help: "The writes that the provisioner has tried, by result: done, stale or failed.",
	}, []string{"action", "result"})}
	registerer.MustRegister(m)
	return m
}

func (m *metrics) observe(a action, err error) {
	result := "done"
	if isStale(err) {
		result = "stale"
	} else if err != nil {
		result = "failed"
	}
	m.actions.WithLabelValues(reflect.TypeOf(a).Name(), result).Inc()
}

// Describe implements [prometheus.Collector].
func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{scaleMetric, stalledMetric, unitsMetric, failingMetric, teardownAgeMetric} {
		out <- desc
	}
}

// Collect implements [prometheus.Collector].
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, app := range m.caches.applications.All() {
		gauge := func(desc *prometheus.Desc, value float64, more ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{app.Namespace, app.Name}, more...)...)
		}
		lives := map[state.Life]float64{state.Alive: 0, state.Dying: 0, state.Dead: 0}
		var failing, oldest, stalled float64
		for _, unit := range m.caches.units.OwnedBy(types.NamespacedName{Namespace: app.Namespace, Name: app.Name}) {
			lives[unit.Spec.Life]++
			if hook := unit.CurrentHook(); hook != nil && hook.Failures > 0 {
				failing++
			}
			if teardown := unit.Spec.Teardown; teardown != nil {
				oldest = max(oldest, time.Since(teardown.Since.Time).Seconds())
			}
		}
		if app.Is(state.Stalled) {
			stalled = 1
		}
		for life, count := range lives {
			gauge(unitsMetric, count, string(life))
		}
		gauge(scaleMetric, float64(app.Status.Roster.PlannedUnits))
		gauge(stalledMetric, stalled)
		gauge(failingMetric, failing)
		gauge(teardownAgeMetric, oldest)
	}
}

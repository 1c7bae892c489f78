package state

import "fmt"

// Workload is what hooks have said of a unit, or of the application, with status-set.
type Workload struct {
	// +optional
	Status WorkloadStatus `json:"status,omitempty"`

	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message,omitempty"`
}

// WorkloadStatus is a hook's word for how the workload is. It decides nothing.
//
// +kubebuilder:validation:Enum=active;blocked;maintenance;waiting
type WorkloadStatus string

// The statuses that a hook can set.
const (
	WorkloadActive      WorkloadStatus = "active"
	WorkloadBlocked     WorkloadStatus = "blocked"
	WorkloadMaintenance WorkloadStatus = "maintenance"
	WorkloadWaiting     WorkloadStatus = "waiting"
)

// String writes "maintenance: moved 40 of 90 shards".
func (w Workload) String() string {
	if w.Message == "" {
		return string(w.Status)
	}
	return string(w.Status) + ": " + w.Message
}

// Port is a range of ports that hooks have opened.
type Port struct {
	// +kubebuilder:validation:Enum=tcp;udp;icmp
	Protocol string `json:"protocol"`

	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	From int32 `json:"from,omitempty"`

	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	To int32 `json:"to,omitempty"`

	// Endpoint is the one endpoint that the range was opened for, if not for all.
	//
	// +optional
	Endpoint string `json:"endpoint,omitempty"`
}

// String writes "80/tcp", "8000-8009/udp" or "icmp".
func (p Port) String() string {
	switch p.From {
	case 0:
		return p.Protocol
	case p.To:
		return fmt.Sprintf("%d/%s", p.From, p.Protocol)
	default:
		return fmt.Sprintf("%d-%d/%s", p.From, p.To, p.Protocol)
	}
}

// MaxPorts is the most ports that a unit may have open. A Service lists each one.
const MaxPorts = 256

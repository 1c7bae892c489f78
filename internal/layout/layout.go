// Package layout names the parts that winddown adds to a pod. The provisioner
// puts them there, and the agent finds them there.
package layout

// The containers.
const (
	InitContainer  = "winddown-init"
	AgentContainer = "winddown-agent"
)

const (
	// ImageAgent is the agent's path in winddown's image.
	ImageAgent = "/bin/winddown-agent"

	// RunDir is an emptyDir that only winddown's containers mount.
	RunDir = "/winddown/run"
	// Agent is the init container's copy of the agent.
	Agent = RunDir + "/bin/winddown-agent"
	// HooksDir holds a folder for each hook revision that the agent has loaded.
	HooksDir = RunDir + "/hooks"
)

// IdentityDir is a projected volume that holds the files below. It spares the
// hooks' environment, and works where service account tokens are not mounted.
const (
	IdentityDir   = "/winddown/identity"
	TokenFile     = "token"
	CAFile        = "ca.crt"
	NamespaceFile = "namespace"
	PodNameFile   = "name"
	PodUIDFile    = "uid"
)

const (
	// ProbePort is the first port that the agent may serve on. It lies below
	// the range that outgoing connections take theirs from.
	ProbePort = 24717
	// ProbePath is the readiness probe.
	ProbePath = "/ready"
	// ProbeTimeoutSeconds leaves room for the agent to hold a probe open.
	ProbeTimeoutSeconds = 10
)

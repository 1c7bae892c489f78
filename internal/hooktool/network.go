package hooktool

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"winddown.dev/winddown/state"
)

// Network is where the pod is.
type Network struct {
	Address, Subnet, Interface, MAC string
}

// FindNetwork returns the address from which the pod would reach a host. It sends
// that host nothing.
func FindNetwork(host string) (Network, error) {
	route, err := net.Dial("udp", net.JoinHostPort(host, "443"))
	if err != nil {
		return Network{}, errors.Annotate(err, "cannot learn the pod's address")
	}
	defer route.Close()
	ip := route.LocalAddr().(*net.UDPAddr).IP
	network := Network{Address: ip.String()}
	// The rest is a courtesy, which some sandboxes do not allow.
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			if subnet, ok := address.(*net.IPNet); ok && subnet.IP.Equal(ip) {
				network.Interface, network.MAC = i.Name, i.HardwareAddr.String()
				network.Subnet = (&net.IPNet{IP: ip.Mask(subnet.Mask), Mask: subnet.Mask}).String()
			}
		}
	}
	return network, nil
}

func (s *Session) checkEndpoint(name string) error {
	charm := s.call.Unit.Spec.Charm
	if charm != nil && name != "juju-info" && !slices.Contains(charm.Peers, name) && !slices.Contains(charm.Endpoints, name) {
		return errors.Errorf("the charm has no endpoint %.100q", name)
	}
	return nil
}

func (s *Session) networkGet(r *request) error {
	reference, bind, ingress := relationFlag(r), r.Bool("bind-address", false, ""), r.Bool("ingress-address", false, "")
	if err := r.parse(1, 1); err != nil {
		return err
	}
	if _, err := s.relation(*reference); err != nil && *reference != "" {
		return err
	}
	if err := s.checkEndpoint(r.Arg(0)); err != nil {
		return err
	}
	network := s.call.Network
	if *bind || *ingress {
		return show(r, network.Address)
	}
	type binding struct {
		Interface string              `json:"interface-name"`
		MAC       string              `json:"mac-address"`
		Addresses []map[string]string `json:"addresses"`
	}
	return show(r, struct {
		Bind    []binding `json:"bind-addresses"`
		Ingress []string  `json:"ingress-addresses"`
		Egress  []string  `json:"egress-subnets"`
	}{
		[]binding{{network.Interface, network.MAC, []map[string]string{{"value": network.Address, "cidr": network.Subnet, "hostname": ""}}}},
		[]string{network.Address},
		[]string{state.HostSubnet(network.Address)},
	})
}

func parsePort(text string) (state.Port, error) {
	if strings.EqualFold(text, "icmp") {
		return state.Port{Protocol: "icmp"}, nil
	}
	numbers, protocol, _ := strings.Cut(strings.ToLower(text), "/")
	first, last, _ := strings.Cut(numbers, "-")
	from, fromErr := strconv.ParseUint(first, 10, 16)
	to, toErr := strconv.ParseUint(cmp.Or(last, first), 10, 16)
	if protocol = cmp.Or(protocol, "tcp"); fromErr != nil || toErr != nil || from == 0 || to < from || protocol != "tcp" && protocol != "udp" {
		return state.Port{}, errors.Errorf("%.100q is not a port, such as 80/tcp, 53/udp, 8000-8009 or icmp", text)
	}
	return state.Port{Protocol: protocol, From: int32(from), To: int32(to)}, nil
}

// ports returns the range that is named, once for each endpoint.
func (s *Session) ports(r *request) (ports []state.Port, err error) {
	endpoints := r.String("endpoints", "", "")
	if err := r.parse(1, 1); err != nil {
		return nil, err
	}
	port, err := parsePort(r.Arg(0))
	for name := range strings.SplitSeq(*endpoints, ",") {
		if port.Endpoint = strings.TrimSpace(name); port.Endpoint != "" && err == nil {
			err = s.checkEndpoint(port.Endpoint)
		}
		ports = append(ports, port)
	}
	return ports, err
}

func (s *Session) openPort(r *request) error {
	ports, err := s.ports(r)
	if err != nil {
		return err
	}
	ports = append(ports, s.draft.Ports...)
	slices.SortFunc(ports, func(a, b state.Port) int {
		return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Endpoint, b.Endpoint))
	})
	ports = slices.Compact(ports)
	var count int32
	for _, port := range ports {
		count += port.To - port.From + 1
	}
	if count > state.MaxPorts {
		return errors.Errorf("the unit would have %d ports open, and the limit is %d", count, state.MaxPorts)
	}
	s.change(func() { s.draft.Ports = ports })
	return nil
}

func (s *Session) closePort(r *request) error {
	ports, err := s.ports(r)
	if err != nil {
		return err
	}
	s.change(func() {
		s.draft.Ports = slices.DeleteFunc(s.draft.Ports, func(open state.Port) bool {
			return slices.Contains(ports, open) || ports[0].Endpoint == "" && ports[0].String() == open.String()
		})
	})
	return nil
}

func (s *Session) openedPorts(r *request) error {
	detailed := r.Bool("endpoints", false, "")
	if err := r.parse(0, 0); err != nil {
		return err
	}
	lines, endpoints := []string{}, map[string][]string{}
	for _, port := range s.draft.Ports {
		if endpoints[port.String()] = append(endpoints[port.String()], cmp.Or(port.Endpoint, "*")); len(endpoints[port.String()]) == 1 {
			lines = append(lines, port.String())
		}
	}
	for i, line := range lines {
		if *detailed {
			lines[i] += " (" + strings.Join(endpoints[line], ",") + ")"
		}
	}
	return show(r, lines)
}

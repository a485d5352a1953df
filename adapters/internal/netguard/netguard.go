// Package netguard dials a host only at addresses that a rule permits.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Resolver looks up a host's addresses. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// DialFunc opens a connection, as net.Dialer.DialContext does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Dialer resolves a name once and dials the very addresses that it checked, so
// that a name cannot change its answer in between.
type Dialer struct {
	// Permit says whether an address may be dialled. Required.
	Permit func(netip.Addr) bool
	// Resolver and Dial default to the system's.
	Resolver Resolver
	Dial     DialFunc
}

// RefusedError means that a host has an address that is not permitted.
type RefusedError struct {
	Host string
	Addr netip.Addr
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s is at %s, which is not permitted", e.Host, e.Addr)
}

// attempt bounds the wait for one address, to leave time for the next.
const attempt = 10 * time.Second

// DialContext connects to host:port. It dials nothing unless every address of
// the host is permitted.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := d.lookUp(ctx, host)
	if err != nil {
		return nil, err
	}
	for _, addr := range addrs {
		if !d.Permit(addr.Unmap()) {
			return nil, &RefusedError{host, addr.Unmap()}
		}
	}
	dial := d.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: attempt}).DialContext
	}
	failure := errors.New(host + " has no address")
	for _, addr := range addrs {
		conn, err := dial(ctx, network, net.JoinHostPort(addr.Unmap().String(), port))
		if err == nil {
			return conn, nil
		}
		failure = err
	}
	return nil, failure
}

func (d Dialer) lookUp(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if d.Resolver == nil {
		d.Resolver = net.DefaultResolver
	}
	return d.Resolver.LookupNetIP(ctx, "ip", host)
}

// Public reports whether an address is an ordinary one on the internet: not
// private, loopback, link-local, multicast or set aside for a special use.
func Public(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if b := addr.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(addr) {
		// An IPv6-only network reaches all of IPv4 through this prefix.
		addr = netip.AddrFrom4([4]byte(b[12:]))
	}
	if addr.Is6() && !netip.MustParsePrefix("2000::/3").Contains(addr) {
		return false
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(special(), func(p netip.Prefix) bool { return p.Contains(addr) })
}

// special holds the special-purpose ranges that netip has no test for.
var special = sync.OnceValue(func() (prefixes []netip.Prefix) {
	for _, s := range []string{
		"0.0.0.0/8",       // This network.
		"100.64.0.0/10",   // Carrier-grade NAT.
		"192.0.0.0/24",    // Protocol assignments.
		"192.0.2.0/24",    // Documentation.
		"192.88.99.0/24",  // 6to4 relays.
		"198.18.0.0/15",   // Benchmarking.
		"198.51.100.0/24", // Documentation.
		"203.0.113.0/24",  // Documentation.
		"240.0.0.0/4",     // Reserved.
		"2001::/23",       // Protocol assignments, Teredo among them.
		"2001:db8::/32",   // Documentation.
		"2002::/16",       // 6to4, which can wrap any IPv4 address.
		"3fff::/20",       // Documentation.
	} {
		prefixes = append(prefixes, netip.MustParsePrefix(s))
	}
	return prefixes
})

package netguard_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/internal/netguard"
)

func TestPublic(t *testing.T) {
	for want, addrs := range map[bool]string{
		true: "1.2.3.4 100.63.255.255 100.128.0.0 172.32.0.1 198.20.0.1 ::ffff:1.2.3.4 2a00::1 2001:200::1 64:ff9b::102:304",
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8
			192.0.2.1 192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::a00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2001:db8::1%eth0
			2002:a00:1::1 3fff::1 fc00::1 fd00::1 fe80::1%eth0 fec0::1 ff02::1`,
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if got := netguard.Public(netip.MustParseAddr(addr)); got != want {
				t.Errorf("Public(%s) = %t, want %t", addr, got, want)
			}
		}
	}
}

package keychain

import "github.com/godbus/dbus/v5"

// checkBus fails if the user has no session bus. The library would start one, which
// holds no unlocked keychain and outlives this process.
func checkBus() error {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return err
	}
	return bus.Close()
}

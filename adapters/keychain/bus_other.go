//go:build !linux

package keychain

func checkBus() error { return nil }

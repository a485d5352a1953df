package frontdoor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/internal/frontdoor/spool"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// lastFlush is how long a stopping service waits for its store.
const lastFlush = 30 * time.Second

// Options is what a [Service] needs. It fills in Meter and AccessLog itself.
type Options struct {
	Config
	// Both Store and Warn are required.
	gateway.MeterConfig
	// SpoolDir is where usage records outlast a kill. It is empty for nowhere.
	SpoolDir string
	// AccessLogPath is empty for no log.
	AccessLogPath string
	// CertFile and KeyFile are empty for plain HTTP.
	CertFile, KeyFile string
}

// Service is a [Door] with all that it needs to run: a meter, a first key, a log and a certificate.
type Service struct {
	*Door
	// KeySource says where the first key was found at the start.
	KeySource string

	options     Options
	log         *logFile
	spool       *spool.Spool
	certificate atomic.Pointer[tls.Certificate]
}

// Open reads the user's files and the store's keys. The service must be closed.
func Open(ctx context.Context, o Options) (s *Service, err error) {
	s = &Service{options: o}
	key, err := s.readCredentials()
	if err != nil {
		return nil, err
	}
	if s.openSpool(ctx); s.spool != nil {
		o.Spool = s.spool
	}
	if o.Meter, err = gateway.OpenMeter(ctx, o.MeterConfig); err != nil {
		return nil, errors.Join(err, s.closeSpool(true))
	}
	o.Meter.SetFirstKey(key.Value)
	s.options.Meter, s.KeySource = o.Meter, key.Source
	if o.AccessLogPath != "" {
		_ = os.MkdirAll(filepath.Dir(o.AccessLogPath), 0o700) // The open reports any failure.
		log, err := openLog(o.AccessLogPath, func(err error) { o.Warn(fmt.Errorf("access log: %w", err)) })
		if err != nil {
			return nil, errors.Join(fmt.Errorf("access log: %w", err), s.Close(ctx))
		}
		s.log, o.AccessLog = log, log
	}
	o.Pacer, _ = o.Store.(store.Pacer)
	if s.Door, err = New(ctx, o.Config); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

// openSpool goes without one if it must, as on a read-only disk: caps do not rest on it.
func (s *Service) openSpool(ctx context.Context) {
	o := s.options
	if o.SpoolDir == "" {
		return
	}
	err := spool.Recover(ctx, o.SpoolDir, o.Store)
	if err != nil {
		o.Warn(err)
	}
	if s.spool, err = spool.Open(o.SpoolDir, o.Warn); err != nil {
		o.Warn(fmt.Errorf("a kill would lose the latest usage records: %w", err))
	}
}

func (s *Service) closeSpool(stored bool) error {
	if s.spool == nil {
		return nil
	}
	return s.spool.Close(stored)
}

func (s *Service) readCredentials() (kit.Key, error) {
	if o := s.options; o.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return kit.Key{}, fmt.Errorf("certificate %s with key %s: %w", o.CertFile, o.KeyFile, err)
		}
		s.certificate.Store(&certificate)
	}
	return kit.FrontDoorKey(s.options.Keys.Env)
}

// Reload reads the user's files, the first key and the certificate again, and reopens the log.
// Whichever fails stays as it was.
func (s *Service) Reload(ctx context.Context) error {
	key, err := s.readCredentials()
	if err == nil {
		s.options.Meter.SetFirstKey(key.Value)
	}
	if s.log != nil {
		err = errors.Join(err, s.log.reopen())
	}
	return errors.Join(err, s.Door.Reload(ctx))
}

// URL returns the service's root, on a listener.
func (s *Service) URL(listener net.Listener) string {
	if s.options.CertFile != "" {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

// Run serves on a listener of its own: see [Server.Run].
func (s *Service) Run(drain, abort context.Context, listener net.Listener) error {
	server := NewServer(s.Door).quiet()
	if s.options.CertFile != "" {
		server.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }}
	}
	return server.Run(drain, abort, listener)
}

// Close stores the last records, once no request is in flight. If the store is down,
// it tries again for a while, or until ctx ends.
func (s *Service) Close(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, lastFlush)
	defer stop()
	err := s.options.Meter.Close(ctx)
	err = errors.Join(err, s.closeSpool(err == nil))
	if s.log != nil {
		err = errors.Join(err, s.log.Close())
	}
	return err
}

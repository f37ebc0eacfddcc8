// Command marathon-standin serves the Marathon stand-in on loopback until it is interrupted. Its first line of output
// is the server's URL.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"terraform-provider-appdeploy/internal/test/cluster/marathonstandin"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	port := flag.Int("port", 0, "port on 127.0.0.1; 0 picks a free one")
	release := flag.String("version", string(marathonstandin.Version18), "Marathon release to play")
	flag.Parse()

	version := marathonstandin.Version(*release)
	known := []marathonstandin.Version{marathonstandin.Version015, marathonstandin.Version18, marathonstandin.Version111}
	if !slices.Contains(known, version) {
		return fmt.Errorf("cannot play Marathon %s: choose one of %v", version, known)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := marathonstandin.Start(marathonstandin.Options{Port: *port, Version: version})
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Println(server.URL())
	<-ctx.Done()
	return nil
}

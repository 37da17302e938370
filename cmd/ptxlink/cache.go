package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/link"
)

func newCacheCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "cache",
		Short:   "Show or clean the cache of compiled code",
		Long:    "Show where the cache is, and how much it holds. PTXLINK_CACHE_DIR moves it, and a link with --no-cache does without it.",
		Example: "  ptxlink cache\n  ptxlink cache clean",
		Args:    noArguments,
		RunE:    func(c *cobra.Command, _ []string) error { return withCache(c, showCache) },
	}
	c.AddCommand(&cobra.Command{
		Use:     "clean",
		Short:   "Remove all that the cache holds",
		Example: "  ptxlink cache clean",
		Args:    noArguments,
		RunE:    func(c *cobra.Command, _ []string) error { return withCache(c, cleanCache) },
	})
	return c
}

func noArguments(c *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usageError(c, "unexpected argument: "+args[0])
	}
	return nil
}

func withCache(c *cobra.Command, act func(*cache.Store) (string, error)) error {
	dir := cache.Dir()
	if dir == "" {
		return &link.Error{Message: "there is no cache, since this user has no home folder", Help: "name a folder in PTXLINK_CACHE_DIR"}
	}
	said, err := act(cache.Open(dir, link.DefaultCacheLimit))
	if err != nil {
		return &link.Error{Message: "cannot use the cache: " + err.Error(), Help: "check its permissions, or name another folder in PTXLINK_CACHE_DIR"}
	}
	_, err = fmt.Fprintln(c.OutOrStdout(), text.Printable(dir)+": "+said)
	return err
}

func showCache(store *cache.Store) (string, error) {
	entries, size, err := store.Usage()
	return fmt.Sprintf("%d entries, %.1f MB", entries, float64(size)/1e6), err
}

func cleanCache(store *cache.Store) (string, error) {
	held, _ := showCache(store) // Clean meets the same error
	return "removed " + held, store.Clean()
}

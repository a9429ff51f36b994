package dashboard

import "strings"

// OwnerWrites lists the path of every route that changes something for a signed-in owner.
func OwnerWrites(sandboxID string) (paths []string) {
	for prefix, routes := range map[string]map[string]page{"": ownerRoutes, "/sandboxes/" + sandboxID: sandboxRoutes} {
		for pattern := range routes {
			if method, path, _ := strings.Cut(pattern, " "); method != "GET" {
				paths = append(paths, prefix+path)
			}
		}
	}
	return paths
}

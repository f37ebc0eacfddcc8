package definition

import "slices"

// DependencyOrder lists each of names after those that it depends on. If they form a cycle it returns that too,
// with its first name repeated at the end.
func DependencyOrder(names []string, dependenciesOf func(string) []string) (order, cycle []string) {
	entered, finished := map[string]bool{}, map[string]bool{}
	var visit func(trail []string, name string)
	visit = func(trail []string, name string) {
		if cycle != nil || finished[name] {
			return
		}
		if entered[name] {
			cycle = append(slices.Clone(trail[slices.Index(trail, name):]), name)
			return
		}
		entered[name], trail = true, append(trail, name)
		for _, dependency := range dependenciesOf(name) {
			visit(trail, dependency)
		}
		finished[name], order = true, append(order, name)
	}
	for _, name := range names {
		visit(nil, name)
	}
	return order, cycle
}

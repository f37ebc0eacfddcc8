package definition

import (
	"maps"
	"slices"
)

// DifferenceKind says what happened at a path.
type DifferenceKind string

// The kinds of difference, as last_change.fields spells them.
const (
	Added   DifferenceKind = "added"
	Removed DifferenceKind = "removed"
	Changed DifferenceKind = "changed"
)

// Difference is one place where two trees disagree.
type Difference struct {
	Path     Path
	Kind     DifferenceKind
	From, To Node
}

// Equal reports whether two trees mean the same. Null differs from absent.
func Equal(a, b Node) bool {
	return len(Diff(a, b)) == 0
}

// Diff lists the differences between two trees, in a fixed order. A mapping or
// keyed list that comes or goes is reported by its fields or items; an item
// that comes or goes, as a whole. A plain list of another length, or an ordered
// keyed list in another order, is Changed at the list's own path.
func Diff(from, to Node) []Difference {
	var d differ
	d.compare(from, to, make(Path, 0, 16))
	return d.found
}

type differ struct {
	found []Difference
}

func (d *differ) report(path Path, kind DifferenceKind, from, to Node) {
	d.found = append(d.found, Difference{Path: slices.Clone(path), Kind: kind, From: from, To: to})
}

func (d *differ) compare(from, to Node, path Path) {
	fromObject, fromIsObject := from.(Object)
	toObject, toIsObject := to.(Object)
	fromItems, fromIsList := Items(from)
	toItems, toIsList := Items(to)
	switch {
	case fromIsObject && toIsObject:
		d.compareObjects(fromObject, toObject, path)
	case fromIsList && toIsList:
		if d.compareByKey(from, to, path) {
			return
		}
		if len(fromItems) != len(toItems) {
			d.report(path, Changed, from, to)
			return
		}
		for i := range fromItems {
			d.compare(fromItems[i], toItems[i], append(path, Step{Kind: IndexStep, Index: i}))
		}
	case fromIsObject || toIsObject || fromIsList || toIsList || from != to && canonicalScalar(from) != canonicalScalar(to):
		d.report(path, Changed, from, to)
	}
}

func canonicalScalar(node Node) Node {
	if number, isNumber := node.(Number); isNumber {
		return CanonicalNumber(number)
	}
	return node
}

func (d *differ) compareObjects(from, to Object, path Path) {
	names := slices.AppendSeq(make([]string, 0, len(from)), maps.Keys(from))
	for name := range to {
		if _, shared := from[name]; !shared {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		old, had := from[name]
		current, has := to[name]
		at := append(path, Step{Field: name}) //nolint:gocritic // report clones the shared path
		switch {
		case had && has:
			d.compare(old, current, at)
		case has && emptied(current) != nil:
			d.compare(emptied(current), current, at)
		case has:
			d.report(at, Added, nil, current)
		case emptied(old) != nil:
			d.compare(old, emptied(old), at)
		default:
			d.report(at, Removed, old, nil)
		}
	}
}

// emptied returns an empty counterpart of a mapping or keyed list that has parts to report, and else nil.
func emptied(node Node) Node {
	if object, _ := node.(Object); len(object) > 0 {
		return Object{}
	}
	if list, _ := node.(KeyedList); len(list.Items) > 0 {
		return List{}
	}
	return nil
}

// compareByKey reports false if neither list is keyed, or keys repeat.
func (d *differ) compareByKey(fromNode, toNode Node, path Path) bool {
	keyed, ok := toNode.(KeyedList)
	if !ok {
		if keyed, ok = fromNode.(KeyedList); !ok {
			return false
		}
	}
	from, to := keyed, keyed
	from.Items, _ = Items(fromNode)
	to.Items, _ = Items(toNode)
	fromIndex, toIndex := from.indexByKey(), to.indexByKey()
	if len(fromIndex) != len(from.Items) || len(toIndex) != len(to.Items) {
		return false
	}
	var order []int
	for i, item := range from.Items {
		step := from.step(i)
		if j, kept := toIndex[step.String()]; kept {
			order = append(order, j)
			d.compare(item, to.Items[j], append(path, step))
		} else {
			d.report(append(path, step), Removed, item, nil)
		}
	}
	for j, item := range to.Items {
		step := to.step(j)
		if _, kept := fromIndex[step.String()]; !kept {
			d.report(append(path, step), Added, nil, item)
		}
	}
	if keyed.Ordered && !slices.IsSorted(order) {
		d.report(path, Changed, fromNode, toNode)
	}
	return true
}

func (l KeyedList) indexByKey() map[string]int {
	index := make(map[string]int, len(l.Items))
	for i := range l.Items {
		index[l.step(i).String()] = i
	}
	return index
}

// AnyUnder reports whether one of the differences is at or below the named fields.
func AnyUnder(differences []Difference, names ...string) bool {
	return slices.ContainsFunc(differences, func(difference Difference) bool { return difference.Path.Under(names...) })
}

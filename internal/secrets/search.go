package secrets

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// match is a place in a text that shows a value, or a part of it.
type match struct {
	start, end int
	value      value
}

// haystack finds values in one text. It decodes and indexes the text, never the values, so a large
// secret costs one pass over it and no memory.
type haystack struct {
	original string
	views    []view
	// indexes is by the length of the pieces.
	indexes map[int]*pieceIndex
}

func (h *haystack) find(v value) []match {
	if h.views == nil {
		h.views, h.indexes = viewsOf(h.original), map[int]*pieceIndex{}
	}
	switch {
	case v.text == "":
		return nil
	case v.piece == 0 || len(v.text) < v.piece:
		return h.findWhole(v)
	case h.indexes[v.piece] == nil:
		h.indexes[v.piece] = newPieceIndex(h.views, v.piece)
	}
	return h.indexes[v.piece].find(v)
}

func (h *haystack) findWhole(v value) []match {
	var found []match
	for _, view := range h.views {
		// Any word decodes to a few bytes of something.
		if view.guessed && len(v.text) < minSecretBytes {
			continue
		}
		for next := 0; ; next++ {
			at := strings.Index(view.text[next:], v.text)
			if at < 0 {
				break
			}
			if next += at; v.piece > 0 || standsAlone(view.text, next, next+len(v.text)) {
				found = append(found, view.match(next, len(v.text), v))
			}
		}
	}
	return found
}

func standsAlone(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(before) && !inWord(after)
}

// pieceIndex holds every piece of one length in a text.
type pieceIndex struct {
	length int
	places map[string][]match
	// filter spares most pieces of a value the lookup in places.
	filter []bool
	shift  int
}

func newPieceIndex(views []view, length int) *pieceIndex {
	index := &pieceIndex{length: length, places: map[string][]match{}}
	for _, view := range views {
		for at := 0; at+length <= len(view.text); at++ {
			piece := view.text[at : at+length]
			index.places[piece] = append(index.places[piece], view.match(at, length, value{}))
		}
	}
	const slotsPerPiece = 16
	size := bits.Len(uint(slotsPerPiece * len(index.places)))
	index.filter, index.shift = make([]bool, 1<<size), 32-size
	for piece := range index.places {
		index.filter[index.slotOf(piece)] = true
	}
	return index
}

func (x *pieceIndex) slotOf(piece string) uint32 {
	const goldenRatio = 2654435761
	last := len(piece) - 1
	return (uint32(piece[0]) | uint32(piece[1])<<8 | uint32(piece[last-1])<<16 | uint32(piece[last])<<24) * goldenRatio >> x.shift
}

// find joins the pieces that overlap, so that a value in full is one match.
func (x *pieceIndex) find(v value) []match {
	var pieces []match
	seen := map[string]bool{}
	for at := 0; at+x.length <= len(v.text); at++ {
		if piece := v.text[at : at+x.length]; x.filter[x.slotOf(piece)] && len(x.places[piece]) > 0 && !seen[piece] {
			seen[piece] = true
			pieces = append(pieces, x.places[piece]...)
		}
	}
	slices.SortFunc(pieces, func(a, b match) int { return a.start - b.start })
	var found []match
	for _, piece := range pieces {
		if last := len(found) - 1; last >= 0 && piece.start < found[last].end {
			found[last].end = max(found[last].end, piece.end)
		} else {
			found = append(found, match{start: piece.start, end: piece.end, value: v})
		}
	}
	return found
}

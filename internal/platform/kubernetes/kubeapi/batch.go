package kubeapi

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// MinBatch is how many objects of one collection a caller must need for a list of its own to be tried.
	MinBatch = 8
	// itemsPerBatchedRead bounds that list, and so what is wasted in a namespace that is full of other objects.
	itemsPerBatchedRead = 10
)

// Batch is what lists have told of some objects. It holds nil for one that does not exist, and lacks those that it cannot tell of.
type Batch map[Ref]*Object

// ReadBatch lists each collection that holds many of the objects, in one request. The caller reads what the answer lacks, and so gets any error.
func (c *Client) ReadBatch(ctx context.Context, refs []Ref, freshness Freshness) Batch {
	byCollection := map[Ref][]Ref{}
	for _, ref := range refs {
		if of := ref.Ref(ref.Namespace, ""); isListedInPassing(ref.Resource) && ref.check() == nil {
			byCollection[of] = append(byCollection[of], ref)
		}
	}
	batch := Batch{}
	for of, wanted := range byCollection {
		limit := len(wanted) * itemsPerBatchedRead
		if len(wanted) < MinBatch || c.sharesList(ctx, wanted, freshness) || !c.lists.mayBatch(of, limit) {
			continue
		}
		objects, meta, err := c.listPage(ctx, of, metav1.ListOptions{Limit: int64(limit)})
		c.lists.noteBatch(of, sizeOf(objects, meta), err)
		if err == nil && meta.Continue == "" {
			for _, ref := range wanted {
				batch[ref] = nil
			}
		}
		for _, object := range objects {
			batch[object.Ref] = object
		}
	}
	return batch
}

// sharesList counts all the reads at once, and reports whether a shared list is there to serve them.
func (c *Client) sharesList(ctx context.Context, refs []Ref, freshness Freshness) bool {
	if freshness == Direct {
		return false
	}
	for _, ref := range refs[1:] {
		c.lists.noteRead(readKey{Ref: ref}, freshness)
	}
	return c.sharedList(ctx, readKey{Ref: refs[0]}, freshness) != nil
}

func (l *listCache) mayBatch(of Ref, limit int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.collection(of)
	return known.mayList() && known.size <= limit
}

func (l *listCache) noteBatch(of Ref, size int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.collection(of).noteFailure(err)
		return
	}
	l.collection(of).size = size
}

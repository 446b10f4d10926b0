package store

// PageBytes is the size at which a page of an answer ends, whatever number of items was asked for.
const PageBytes = 1 << 20

// Size is how many bytes texts take in an answer, at most: JSON may write a control character as six.
func Size(texts ...string) (size int) {
	for _, text := range texts {
		size += len(text)
		for i := range len(text) {
			if text[i] < ' ' {
				size += 5
			}
		}
	}
	return size
}

// upTo is all for rows that may be large. It stops at the row with which they reach a size.
func upTo[T any, P record[T]](tx *Tx, bytes int, size func(*T) int, query string, args ...any) []T {
	var found []T
	tx.each(func(r row) error {
		found = append(found, *new(T))
		last := &found[len(found)-1]
		if err := r.Scan(P(last).fields()...); err != nil {
			return err
		}
		if bytes -= size(last); bytes <= 0 {
			return errEnough
		}
		return nil
	}, query, args...)
	return found
}

// letterPage lists letters until they fill a page.
func letterPage(tx *Tx, query string, args ...any) []Letter {
	return upTo(tx, PageBytes, (*Letter).Size, query, args...)
}

// overPage lists rows until they are well over a page, so that whoever makes the page knows that more follow.
func overPage[T any, P record[T]](tx *Tx, query string, args ...any) []T {
	return upTo[T, P](tx, 3*PageBytes, func(item *T) (size int) {
		for _, field := range P(item).fields() {
			switch f := field.(type) {
			case *string:
				size += len(*f)
			case *Lines:
				for _, line := range *f {
					size += len(line)
				}
			}
		}
		return size
	}, query, args...)
}

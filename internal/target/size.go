package target

import "encoding/base64"

// The limits on size, in bytes, that every API server has.
const (
	// MaxRequestSize is the limit on a request, and so on a patch. A larger object could not be updated by its owner either.
	MaxRequestSize = 3 << 20
	// maxConfigMapSize is the limit on the values of a ConfigMap's data and binaryData together.
	maxConfigMapSize = 1 << 20
)

// MaxSize returns the size that no object of the kind may exceed. etcd's limit is often lower.
func (k *Kind) MaxSize() int {
	if k.resource == configMaps {
		return maxConfigMapSize
	}
	return MaxRequestSize
}

// EncodedSize returns the size in a request of a field's value that holds pemSize bytes of PEM.
func (k *Kind) EncodedSize(pemSize int) int {
	if k.encoding == EncodingPEM {
		return pemSize
	}
	return base64.StdEncoding.EncodedLen(pemSize)
}

// sizeOf returns a lower bound on the size of an object, as it counts towards MaxSize.
func (k *Kind) sizeOf(object map[string]any) int {
	if k.resource == configMaps {
		return textSize(object["data"]) + base64.StdEncoding.DecodedLen(textSize(object["binaryData"]))
	}
	return textSize(object)
}

// textSize adds up the strings within a value.
func textSize(value any) (size int) {
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		for _, item := range value {
			size += textSize(item)
		}
	case map[string]any:
		for _, item := range value {
			size += textSize(item)
		}
	}
	return size
}

package webhdfs

import (
	"context"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
)

// DelegationToken returns a token with which an application reaches the NameNode as the caller, in the form that a
// submission takes. It is empty on a cluster without security. nameNode is the host part of an hdfs: URL.
func (c *Client) DelegationToken(ctx context.Context, nameNode, renewer string) (string, error) {
	var answer struct{ Token struct{ URLString string } }
	if err := c.call(ctx, http.MethodGet, "GETDELEGATIONTOKEN", "/", &answer, "renewer", renewer); err != nil || answer.Token.URLString == "" {
		return "", err
	}
	if nameNode == "" {
		return "", errors.New("a delegation token must name its NameNode: put that in the provider's yarn.staging_dir, as in hdfs://NAMESERVICE/user/NAME/.appdeploy")
	}
	return forRPC(answer.Token.URLString, tokenService(ctx, nameNode))
}

// tokenService is the name under which Hadoop's client looks for a token (SecurityUtil.buildTokenService).
func tokenService(ctx context.Context, nameNode string) string {
	host, port, err := net.SplitHostPort(nameNode)
	if err != nil && !strings.Contains(nameNode, ".") {
		return "ha-hdfs:" + nameNode
	} else if err != nil {
		host, port = nameNode, "8020"
	}
	if addresses, err := net.DefaultResolver.LookupIP(ctx, "ip4", host); err == nil {
		host = addresses[0].String()
	}
	return net.JoinHostPort(host, port)
}

// forRPC makes a token of WebHDFS's kind into one for hdfs: URLs. A token has four fields, each after its length:
// identifier, password, kind and service. The NameNode checks only the first two.
func forRPC(token, service string) (string, error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(token, "="))
	end := 0
	for range 2 {
		if err != nil || end+2 >= len(data) {
			return "", errors.New("WebHDFS gave a delegation token that cannot be read")
		}
		// Hadoop writes a length up to 127 in one byte, and a greater one in the 1 or 2 bytes after a marker.
		switch marker := int(data[end]); marker {
		case oneByteFollows:
			end += 2 + int(data[end+1])
		case twoBytesFollow:
			end += 3 + int(data[end+1])<<8 + int(data[end+2])
		default:
			end += 1 + marker
		}
	}
	if end > len(data) {
		return "", errors.New("WebHDFS gave a delegation token that cannot be read")
	}
	return base64.RawURLEncoding.EncodeToString(slices.Concat(data[:end], field("HDFS_DELEGATION_TOKEN"), field(service))), nil
}

const oneByteFollows, twoBytesFollow = 0x8f, 0x8e

func field(text string) []byte {
	if len(text) > 127 {
		return append([]byte{twoBytesFollow, byte(len(text) >> 8), byte(len(text))}, text...)
	}
	return append([]byte{byte(len(text))}, text...)
}

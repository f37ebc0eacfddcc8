// Package marathon tests the provider's Marathon side through the real Terraform CLI.
//
// The tests run against the stand-in. If APPDEPLOY_TEST_MARATHON_URL names a real Marathon, those that need no
// scripted server run against that instead, in a group of their own that they delete afterwards.
package marathon

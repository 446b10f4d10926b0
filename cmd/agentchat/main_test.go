package main

import (
	"testing"

	"github.com/agentchat-go/agentchat/internal/leaf/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

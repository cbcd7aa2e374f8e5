"""The sandbox: `grants` says what a command should see, `plan` turns that into mounts, and `launch` sets it up."""

SET_ASIDE = "var/set_aside"

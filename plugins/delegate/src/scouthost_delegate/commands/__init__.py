"""Commands that run while their caller goes on."""

"""What every layer needs: errors, locks, stamps, digests, safe writes and the wording of lists."""

"""What a job was seen to rest on: hearing of it, boiling it down to facts, and checking those later."""

def test_a_recipe_from_draft_to_shopping_list(scratch_host):
    def operate(task, **inputs):
        return scratch_host.job("ScoutCoder", task, kind="recipe", path="pasta", **inputs).run()

    operate("path_write", content="some flour\n")
    assert "Line 1" in operate("path_validate")["reasons"][0]
    operate("path_write", content="100 flour\n50 egg\n")
    operate("scale_recipe", factor=2)
    operate("path_promote")
    job = scratch_host.job("Kitchen", "shopping_list", recipes=["pasta", "bread"])
    assert job.run() == {"flour": 700, "egg": 100, "water": 350, "salt": 10}

from scouthost.cli.main import main

main()

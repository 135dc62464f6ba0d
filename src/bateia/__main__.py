from bateia.cli.main import main

main()

from warehouse.cli.main import main

main()

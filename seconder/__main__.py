from seconder.cli import main

main()

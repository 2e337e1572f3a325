"""Operations, the proposals to run them, decisions and executions."""

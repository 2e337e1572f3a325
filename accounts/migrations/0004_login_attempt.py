from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_earlier_tokens")]

    operations = [migrations.RenameModel("Guess", "LoginAttempt")]

from django.db import migrations


class Migration(migrations.Migration):
    # That migration of accounts reads the field by its old name.
    dependencies = [("audit", "0002_plain_time_index"), ("accounts", "0003_earlier_tokens")]

    # The column keeps its name, so the table is not touched.
    operations = [migrations.RenameField("entry", "data_json", "data_text")]

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("agent", "0002_tool_call_source")]

    operations = [
        migrations.RenameField("conversation", "stand_ins", "pseudonyms"),
        migrations.RenameField("toolcall", "door", "entry_point"),
        migrations.RenameModel("Clearance", "AutoResolve"),
        migrations.RenameIndex("autoresolve", new_name="autoresolve_sweep", old_name="clearance_sweep"),
    ]
